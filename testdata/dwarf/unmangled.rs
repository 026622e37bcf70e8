// A function that is inlined five times, and called once through a pointer.
use std::hint::black_box;

#[no_mangle]
pub extern "C" fn exported(n: u32) -> u32 {
    black_box(n + 9)
}

fn main() {
    for i in 0..black_box(5) {
        exported(i);
    }
    black_box(exported as extern "C" fn(u32) -> u32)(1);
}
