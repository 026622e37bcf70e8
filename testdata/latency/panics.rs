// Panics through timed functions. The output is as that of hazards.c.
use std::sync::atomic::{AtomicU32, Ordering};

static DROPS: AtomicU32 = AtomicU32::new(0);

struct Guard;

impl Drop for Guard {
    fn drop(&mut self) {
        DROPS.fetch_add(1, Ordering::Relaxed);
    }
}

#[inline(never)]
fn panicker(i: u32) -> u32 {
    assert!(i % 4 != 0);
    i + DROPS.load(Ordering::Relaxed)
}

#[inline(never)]
fn unwound(i: u32) -> u32 {
    let _guard = Guard;
    panicker(i) + 1
}

#[inline(never)]
fn catcher(i: u32) -> u32 {
    std::panic::catch_unwind(|| unwound(i)).unwrap_or(7)
}

fn main() {
    std::panic::set_hook(Box::new(|_| {}));
    let sum: u32 = (0..40).map(catcher).sum();
    println!("panics::panicker 30 10\npanics::unwound 30 10\npanics::catcher 40 0");
    std::process::exit((sum % 100) as i32);
}
