// Values of every kind for inspect, and functions that return them in every way.
#![allow(dead_code)]

use std::error::Error;
use std::num::NonZeroU32;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

#[derive(Clone, Copy, Debug)]
pub enum Fault {
    Missing,
    Denied,
    Busy,
}

#[derive(Debug)]
pub enum Command {
    Quit,
    Move { x: i32, y: i32 },
    Say(String),
    Mix(u8, i64),
}

// Its tag is in the spare values of a bool.
pub enum Switch {
    Broken,
    Set(bool),
    Unknown,
}

#[repr(i8)]
pub enum Signed {
    Low(u8),
    High(u16),
}

pub struct Node {
    pub id: u32,
    pub next: Option<Box<Node>>,
}

pub struct Shelf {
    pub command: Command,
    pub switch: Switch,
    pub signed: Signed,
    pub count: Option<NonZeroU32>,
    pub nested: Option<Option<u8>>,
    pub name: Option<String>,
    pub word: Option<&'static str>,
    pub outcome: Result<u16, Fault>,
    pub list: Vec<Option<i16>>,
    pub node: Box<Node>,
    pub local: Rc<Node>,
    pub shared: Arc<String>,
    pub owned_path: PathBuf,
    pub path: &'static Path,
    pub boxed_text: Box<str>,
    pub boxed_list: Box<[u16]>,
    pub shared_text: Arc<str>,
}

// The optimiser cannot see through these.
fn opaque<T: Copy>(value: T) -> T {
    unsafe { std::ptr::read_volatile(&value) }
}

#[inline(never)]
pub fn inspect(shelf: &Shelf, round: u32) -> u32 {
    opaque(shelf).node.id + opaque(round)
}

fn shelf(round: u32) -> Shelf {
    let odd = round % 2 == 1;
    let last = Node { id: 30 + round, next: None };
    Shelf {
        command: match round {
            0 => Command::Quit,
            1 => Command::Move { x: -3, y: 4 },
            2 => Command::Say(String::from("hello")),
            _ => Command::Mix(200, -5),
        },
        switch: match round {
            0 => Switch::Broken,
            3 => Switch::Unknown,
            _ => Switch::Set(odd),
        },
        signed: if odd { Signed::Low(1) } else { Signed::High(600) },
        count: NonZeroU32::new(round),
        nested: [None, Some(None), Some(Some(0)), Some(Some(9))][round as usize],
        name: if odd { Some(String::from("odd")) } else { None },
        word: if odd { None } else { Some("even") },
        outcome: if odd { Err(Fault::Denied) } else { Ok(7) },
        list: (0..round as i16).map(|i| if i == 1 { None } else { Some(-i) }).collect(),
        node: Box::new(Node { id: round, next: if odd { Some(Box::new(last)) } else { None } }),
        local: Rc::new(Node { id: 20 + round, next: None }),
        shared: Arc::new(String::from("shared")),
        owned_path: PathBuf::from("/etc/hosts"),
        path: Path::new("/tmp"),
        boxed_text: "boxed".into(),
        boxed_list: vec![1, 2].into(),
        shared_text: "counted".into(),
    }
}

// Each function returns its type in another way. The program prints the results.
macro_rules! results {
    ($($name:ident($n:ident) -> $kind:ty $body:block)*) => {
        $(#[inline(never)] pub fn $name($n: u32) -> $kind $body)*
        fn print_results(n: u32) {
            $(println!("{} {:?}", stringify!($name), opaque($name as fn(u32) -> $kind)(n));)*
        }
    };
}

results! {
    tag_and_number(n) -> Option<u32> { n.checked_sub(1) }
    two_bytes(n) -> Result<u8, bool> { if n % 2 == 0 { Ok(n as u8 + 3) } else { Err(n == 1) } }
    niche(n) -> Option<NonZeroU32> { NonZeroU32::new(n * 5) }
    niche_in_pair(n) -> Option<&'static str> { "a few words".split(' ').nth(n as usize) }
    nested(n) -> Option<Option<u32>> { n.checked_sub(1).map(|n| n.checked_sub(1)) }
    packed(n) -> Result<u32, Fault> { if n < 2 { Ok(n + 70000) } else { Err(Fault::Busy) } }
    mixed_signs(n) -> Result<u32, i32> { if n < 2 { Ok(n) } else { Err(-(n as i32)) } }
    two_words(n) -> Result<u64, u32> { if n < 2 { Ok(1 << 40) } else { Err(n) } }
    unit(n) -> Result<(), Fault> { if n == 0 { Ok(()) } else { Err(Fault::Missing) } }
    tuple(n) -> (u8, i32) { (n as u8, -9) }
    triple(n) -> (u32, u32, u32) { (n, 2, 3) }
    text(n) -> String { "x".repeat(n as usize) }
    parse(n) -> Result<i64, String> { if n % 2 == 0 { Ok(-1) } else { Err(format!("bad digit {}", n)) } }
    command(n) -> Result<u8, Command> { if n == 0 { Ok(1) } else { Err(shelf(n).command) } }
}

#[inline(never)]
pub fn number_or_pointer(n: u32) -> Result<usize, Box<u32>> {
    if n % 2 == 0 { Ok(n as usize + 11) } else { Err(Box::new(n)) }
}

// The optimiser sees all calls of this one.
#[inline(never)]
fn private(n: u32) -> Result<u64, Box<dyn Error>> {
    if n == 3 { Err("three".into()) } else { Ok(n as u64 * 100) }
}

#[derive(Debug)]
#[repr(C)]
pub struct Pair {
    pub left: u32,
    pub right: u32,
}

#[inline(never)]
pub extern "C" fn foreign(n: u32) -> Pair {
    Pair { left: n, right: 77 }
}

// The bytes that Quit does not use differ from call to call.
#[inline(never)]
pub fn obey(command: &Command) -> bool {
    matches!(opaque(command), Command::Quit)
}

fn main() {
    for round in 0..opaque(4) {
        let shelf = shelf(round);
        let _second = (round == 1).then(|| (shelf.local.clone(), Rc::downgrade(&shelf.local)));
        opaque(inspect as fn(&Shelf, u32) -> u32)(&shelf, round);
        print_results(round);
        let _ = opaque(number_or_pointer as fn(u32) -> Result<usize, Box<u32>>)(round);
        println!("private {:?}", private(round));
        println!("foreign {:?}", opaque(foreign as extern "C" fn(u32) -> Pair)(round));
    }
    let mut command = Command::Quit;
    for i in 0..opaque(6) {
        for next in [Command::Mix(i as u8, i), Command::Quit] {
            unsafe { std::ptr::write_volatile(&mut command, next) };
            opaque(obey as fn(&Command) -> bool)(&command);
        }
    }
}
