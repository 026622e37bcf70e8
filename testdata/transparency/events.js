// Exceptions, compiled code, timers, the thread pool, a signal and a child.
// @ts-check
const { execFileSync } = require("child_process");
const fs = require("fs");

let sum = 0;
for (let i = 0; i < 30000; i++) sum = (sum * 31 + i) % 1000003;
try {
  JSON.parse("{");
} catch (error) {
  console.log(error instanceof SyntaxError, sum, /(a+)b/.exec("caab")?.[1]);
}
const keepAlive = setInterval(() => {}, 1000);
process.on("SIGUSR2", () => {
  console.log(execFileSync("echo", ["from a child"]).toString());
  clearInterval(keepAlive);
  process.exitCode = 4;
});
fs.promises.writeFile("sum", String(sum)).then(() => process.kill(process.pid, "SIGUSR2"));
