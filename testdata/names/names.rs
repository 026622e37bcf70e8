//! Prints each way to name its functions, with the number of calls that it covers.
use std::sync::atomic::{AtomicU64, Ordering};

static SINK: AtomicU64 = AtomicU64::new(0);

fn sink(n: u64) -> u64 {
    SINK.fetch_add(n, Ordering::Relaxed)
}

mod shop {
    pub struct Cart<T>(pub T);

    pub trait Priced {
        fn price(&self) -> u64;
    }

    #[inline(never)]
    pub fn pay(n: u64) {
        super::sink(n + 1);
    }

    #[inline(never)]
    pub fn twice<T: Into<u64>>(n: T) {
        super::sink(n.into() * 2);
    }

    impl<T: Copy + Into<u64>> Cart<T> {
        #[inline(never)]
        pub fn total(&self) -> u64 {
            super::sink(self.0.into() + 3)
        }
    }

    impl Priced for Cart<u8> {
        #[inline(never)]
        fn price(&self) -> u64 {
            super::sink(u64::from(self.0) + 4)
        }
    }
}

fn main() {
    use shop::Priced;
    (0..3).for_each(|_| shop::pay(sink(1)));
    (0..4).for_each(|_| shop::twice(sink(1) as u8));
    (0..5).for_each(|_| shop::twice(sink(1) as u32));
    for _ in 0..6 {
        shop::Cart(sink(1) as u8).total();
    }
    for _ in 0..7 {
        shop::Cart(sink(1) as u8).price();
    }
    println!("names::shop::pay 3");
    println!("names::shop::twice 9");
    println!("names::shop::Cart::total 6");
    println!("<names::shop::Cart<u8> as names::shop::Priced>::price 7");
    println!("<names::shop::Cart as names::shop::Priced>::price 7");
    println!("names::shop::Cart::price 7");
}
