//! Tests that unwind through destructors and threads, and one that fails.
use std::{fs, sync::mpsc, thread};

struct Note(&'static str);

impl Drop for Note {
    fn drop(&mut self) {
        fs::write(self.0, thread::panicking().to_string()).unwrap();
    }
}

#[test]
#[should_panic(expected = "on purpose")]
fn unwinds() {
    let _note = Note("unwound");
    panic!("on purpose");
}

#[test]
fn threads_add_up() {
    let (sender, receiver) = mpsc::channel();
    for n in 1..=4 {
        let sender = sender.clone();
        thread::spawn(move || sender.send(n).unwrap());
    }
    drop(sender);
    assert_eq!(receiver.iter().sum::<i32>(), 10);
}

#[test]
fn fails() -> Result<(), String> {
    Err("on purpose".into())
}
