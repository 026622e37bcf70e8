pub struct Order {
    pub id: u32,
    pub owner: String,
    pub paid: bool,
}

#[inline(never)]
pub fn describe(label: &str, order: &Order, amounts: &[i16], change: i64) -> usize {
    println!("{} {} {} {} {:?} {}", label, order.id, order.owner, order.paid, amounts, change);
    label.len() + amounts.len()
}

#[inline(never)]
pub fn first_word(text: &str) -> &str {
    text.split(' ').next().unwrap()
}

fn main() {
    let n = std::env::args().count();
    let order = Order { id: 6 + n as u32, owner: String::from("ann"), paid: true };
    let text = String::from("two words");
    let amounts = vec![3, -4, 5];
    // Called through a pointer, the function keeps its signature.
    let pointer: fn(&str) -> &str = first_word;
    let first_word = unsafe { std::ptr::read_volatile(&pointer) };
    println!("{}", describe(first_word(&text), &order, &amounts[..n + 1], -(n as i64)));
}
