//! Reads all of standard input as text, and counts its lines and characters.

fn main() {
    let page = std::io::read_to_string(std::io::stdin()).unwrap();
    let lines: Vec<_> = page.lines().map(str::to_owned).collect();
    let characters: Vec<_> = page.chars().collect();
    println!("{} {}", std::hint::black_box(lines).len(), std::hint::black_box(characters).len());
}
