// The program that the manual's examples call "parser".
use std::num::ParseIntError;

#[inline(never)]
fn parse(input: &str) -> Result<u64, ParseIntError> {
    input.parse()
}

fn main() {
    for input in ["42", "forty-two"] {
        println!("{:?}", parse(input));
    }
}
