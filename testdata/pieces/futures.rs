// Functions that rustc instantiates, inlines into shims and turns into state machines.
use std::future::Future;
use std::hint::black_box;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::Arc;
use std::task::{Context, Wake, Waker};

static LOADS: AtomicU64 = AtomicU64::new(0);
static WEIGHS: AtomicU64 = AtomicU64::new(0);
static RINGS: AtomicU64 = AtomicU64::new(0);

#[inline(never)]
async fn load(key: u32) -> u32 {
    LOADS.fetch_add(1, Relaxed);
    black_box(key) + 1
}

#[inline(never)]
fn weigh<T: Into<u64>>(item: T) -> u64 {
    WEIGHS.fetch_add(1, Relaxed);
    black_box(item.into())
}

mod bell {
    #[inline(never)]
    pub fn ring(times: u32) -> u32 {
        super::RINGS.fetch_add(1, super::Relaxed);
        (0..times).map(|i| super::black_box(i)).sum()
    }
}

struct Idle;

impl Wake for Idle {
    fn wake(self: Arc<Self>) {}
}

fn main() {
    let waker = Waker::from(Arc::new(Idle));
    for key in 0..black_box(7) {
        let mut future: std::pin::Pin<Box<dyn Future<Output = u32>>> = black_box(Box::pin(load(black_box(key))));
        let _ = black_box(future.as_mut().poll(&mut Context::from_waker(&waker)));
        black_box(weigh(key) + weigh(key as u8));
        let through_shim: Box<dyn FnOnce(u32) -> u32> = black_box(Box::new(bell::ring));
        black_box(through_shim(key) + bell::ring(key));
    }
    println!("futures::load {}", LOADS.load(Relaxed));
    println!("futures::weigh {}", WEIGHS.load(Relaxed));
    println!("futures::bell::ring {}", RINGS.load(Relaxed));
}
