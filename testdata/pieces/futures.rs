// Functions that rustc instantiates, inlines into shims and turns into state machines.
use std::future::Future;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::Arc;
use std::task::{Context, Wake, Waker};

static LOADS: AtomicU64 = AtomicU64::new(0);
static WEIGHS: AtomicU64 = AtomicU64::new(0);
static RINGS: AtomicU64 = AtomicU64::new(0);

// Makes a value unknown to the optimizer.
fn opaque<T>(value: T) -> T {
    let kept = std::mem::ManuallyDrop::new(value);
    unsafe { std::ptr::read_volatile(&*kept) }
}

#[inline(never)]
async fn load(key: u32) -> u32 {
    LOADS.store(LOADS.load(Relaxed) + 1, Relaxed);
    opaque(key) + 1
}

#[inline(never)]
fn weigh<T: Into<u64>>(item: T) -> u64 {
    WEIGHS.store(WEIGHS.load(Relaxed) + 1, Relaxed);
    opaque(item.into())
}

mod bell {
    #[inline(never)]
    pub fn ring(times: u32) -> u32 {
        super::RINGS.store(super::RINGS.load(super::Relaxed) + 1, super::Relaxed);
        (0..times).map(|i| super::opaque(i)).sum()
    }
}

struct Idle;

impl Wake for Idle {
    fn wake(self: Arc<Self>) {}
}

fn main() {
    let waker = Waker::from(Arc::new(Idle));
    for key in 0..opaque(7) {
        let mut future: std::pin::Pin<Box<dyn Future<Output = u32>>> = opaque(Box::pin(load(opaque(key))));
        let _ = opaque(future.as_mut().poll(&mut Context::from_waker(&waker)));
        opaque(weigh(key) + weigh(key as u8));
        let through_shim: Box<dyn FnOnce(u32) -> u32> = opaque(Box::new(bell::ring));
        opaque(through_shim(key) + bell::ring(key));
    }
    println!("futures::load {}", LOADS.load(Relaxed));
    println!("futures::weigh {}", WEIGHS.load(Relaxed));
    println!("futures::bell::ring {}", RINGS.load(Relaxed));
}
