// Markers as Rust's crates make them: a note written by asm!, with operands that
// rustc chooses. Each hit prints its marker's name and its arguments.
use std::arch::asm;

macro_rules! marker {
    ($name:literal, $operands:literal, $($rest:tt)*) => {
        unsafe {
            asm!(
                "990: nop",
                ".pushsection .note.stapsdt, \"\", \"note\"",
                ".balign 4",
                ".4byte 8, 994f - 993f, 3",
                ".asciz \"stapsdt\"",
                "993: .8byte 990b, 0, 0",
                concat!(".asciz \"ledger\", \"", $name, "\", \"", $operands, "\""),
                "994: .balign 4",
                ".popsection",
                $($rest)*
            )
        }
    };
}

#[inline(never)]
fn book(amount: i64, account: u32) {
    #[cfg(target_arch = "x86_64")]
    marker!("booked", "-8@{0} 4@{1:e}", in(reg) amount, in(reg) account, options(att_syntax, nostack));
    #[cfg(target_arch = "aarch64")]
    marker!("booked", "-8@{0} 4@{1:w}", in(reg) amount, in(reg) account, options(nostack));
    println!("booked {} {}", amount, account);
    marker!("settled", "-8@{0}", in(reg) amount * 2, options(nostack));
    println!("settled {}", amount * 2);
}

fn main() {
    for i in 0..3 {
        book(i - 5_000_000_000, u32::MAX - i as u32);
    }
}
