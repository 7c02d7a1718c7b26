//! Sorts records by two keys, and then by a third.

#[path = "../../library/common.rs"]
pub mod common;

struct Order {
    customer: u64,
    day: u64,
    price: f64,
}

fn order(bits: u64) -> Order {
    Order { customer: bits % 5000, day: (bits >> 20) % 365, price: (bits >> 44) as f64 }
}

fn main() {
    let size = common::size();
    let mut sum = 0;
    for length in [size, 1000] {
        for round in 0..size / length {
            let mut orders: Vec<_> = (0..length).map(|at| order(common::random(round * length + at))).collect();
            orders.sort_by(|a, b| (b.day, a.customer).cmp(&(a.day, b.customer)));
            sum += orders[length / 3].customer;
            orders.sort_by(|a, b| a.price.partial_cmp(&b.price).unwrap());
            sum += orders[length / 3].customer;
        }
    }
    println!("{sum}");
}
