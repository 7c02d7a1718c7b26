//! Parsing: writes, scans and evaluates nested sums and products. The size is how many.

const MODULUS: i64 = 1000003;

#[derive(Clone, Copy, PartialEq)]
enum Token {
    Number(i64),
    Plus,
    Star,
    Open,
    Close,
    End,
}

struct Parser {
    tokens: Vec<Token>,
    at: usize,
}

/// The Park-Miller generator.
fn next_random(seed: &mut i64) -> i64 {
    *seed = *seed * 48271 % 2147483647;
    *seed
}

fn write_expression(text: &mut String, depth: i64, seed: &mut i64) {
    if depth == 0 || next_random(seed) % 8 == 0 {
        *text += &(next_random(seed) % 100000).to_string();
        return;
    }
    text.push('(');
    write_expression(text, depth - 1, seed);
    *text += if next_random(seed) % 2 == 0 { " + " } else { " * " };
    write_expression(text, depth - 1, seed);
    text.push(')');
}

fn scan(text: &[u8]) -> Vec<Token> {
    let (mut tokens, mut at) = (Vec::new(), 0);
    while at < text.len() {
        if text[at].is_ascii_digit() {
            let mut value = 0;
            while at < text.len() && text[at].is_ascii_digit() {
                value = value * 10 + i64::from(text[at] - b'0');
                at += 1;
            }
            tokens.push(Token::Number(value));
            continue;
        }
        match text[at] {
            b'+' => tokens.push(Token::Plus),
            b'*' => tokens.push(Token::Star),
            b'(' => tokens.push(Token::Open),
            b')' => tokens.push(Token::Close),
            _ => {}
        }
        at += 1;
    }
    tokens.push(Token::End);
    tokens
}

impl Parser {
    fn next(&mut self) -> Token {
        self.at += 1;
        self.tokens[self.at - 1]
    }

    fn factor(&mut self) -> Option<i64> {
        match self.next() {
            Token::Number(value) => Some(value),
            Token::Open => {
                let value = self.sum()?;
                (self.next() == Token::Close).then_some(value)
            }
            _ => None,
        }
    }

    fn product(&mut self) -> Option<i64> {
        let mut value = self.factor()?;
        while self.tokens[self.at] == Token::Star {
            self.at += 1;
            value = value * self.factor()? % MODULUS;
        }
        Some(value)
    }

    fn sum(&mut self) -> Option<i64> {
        let mut value = self.product()?;
        while self.tokens[self.at] == Token::Plus {
            self.at += 1;
            value = (value + self.product()?) % MODULUS;
        }
        Some(value)
    }
}

fn main() {
    let size: usize = std::env::args().nth(1).and_then(|text| text.parse().ok()).unwrap_or(1);
    let mut seed = 42;
    let mut texts = vec![String::new(); 64];
    for text in &mut texts {
        write_expression(text, 9, &mut seed);
    }
    let mut checksum = 0;
    for i in 0..size {
        let mut parser = Parser { tokens: scan(texts[i % 64].as_bytes()), at: 0 };
        checksum = (checksum * 31 + parser.sum().unwrap_or(-1)) % 1000000007;
    }
    println!("{checksum}");
}
