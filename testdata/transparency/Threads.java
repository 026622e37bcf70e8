import java.nio.file.Files;
import java.nio.file.Path;

// The JVM turns faults into exceptions, and stops its threads to collect garbage.
public class Threads {
    static int recurse(int depth) {
        return recurse(depth + 1) + 1;
    }

    public static void main(String[] args) throws Exception {
        StringBuilder log = new StringBuilder();
        Thread deep = new Thread(null, () -> {
            try {
                recurse(0);
            } catch (StackOverflowError error) {
                log.append("overflow\n");
            }
        }, "deep", 256 << 10);
        deep.start();
        deep.join();
        try {
            log.append((args.length > 0 ? args[0] : null).length());
        } catch (NullPointerException error) {
            log.append("null\n");
        }
        System.gc();
        System.out.print(log);
        Files.writeString(Path.of("log"), log);
        System.exit(5);
    }
}
