// Functions whose parameters are not where a count of them would put them.

#[inline(never)]
fn after_pair(limit: Option<u32>, verbose: bool, name: String, count: u16) -> usize {
    limit.unwrap_or(0) as usize + verbose as usize + name.len() + count as usize
}

#[inline(never)]
fn beyond_registers(a: Option<u8>, b: (u64, u64), c: &str, d: i32, e: i64) -> i64 {
    a.unwrap_or(0) as i64 + (b.0 + b.1) as i64 + c.len() as i64 + d as i64 + e
}

fn main() {
    let mut total = 0;
    let mut add = |small: u8, large: i64| total += small as i64 * large;
    add(3, -400);
    let sum = after_pair(Some(9), true, String::from("nine"), 515) as i64;
    println!("{}", total + sum + beyond_registers(None, (5, 6), "seven", -8, 9));
}
