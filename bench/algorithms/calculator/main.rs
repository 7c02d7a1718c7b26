//! String building and parsing: writes arithmetic as text, and evaluates it. The size is the number of texts.

#[path = "../../library/common.rs"]
pub mod common;

use std::fmt::Write;

const MODULUS: i64 = 1000003;

#[derive(Clone, Copy)]
enum Token {
    Number(i64),
    Plus,
    Times,
    Open,
    Close,
    End,
}

struct Parser<'a> {
    text: &'a [u8],
    at: usize,
    token: Token,
}

fn write(out: &mut String, step: &mut usize, depth: i64) {
    *step += 1;
    let bits = common::random(*step);
    if depth == 0 || bits & 7 == 0 {
        return write!(out, "{}", bits >> 50).unwrap();
    }
    out.push('(');
    write(out, step, depth - 1);
    out.push_str(if bits & 256 == 0 { " + " } else { " * " });
    write(out, step, depth - 1);
    out.push(')');
}

impl Parser<'_> {
    fn advance(&mut self) {
        let length = self.text.len();
        while self.at < length && self.text[self.at] == b' ' {
            self.at += 1;
        }
        if self.at == length {
            self.token = Token::End;
            return;
        }
        let first = self.text[self.at];
        self.at += 1;
        self.token = match first {
            b'+' => Token::Plus,
            b'*' => Token::Times,
            b'(' => Token::Open,
            b')' => Token::Close,
            _ => {
                let mut value = i64::from(first - b'0');
                while self.at < length && self.text[self.at] >= b'0' {
                    value = value * 10 + i64::from(self.text[self.at] - b'0');
                    self.at += 1;
                }
                Token::Number(value)
            }
        };
    }

    fn factor(&mut self) -> Option<i64> {
        let token = self.token;
        self.advance();
        match token {
            Token::Number(value) => Some(value),
            Token::Open => self.sum().inspect(|_| self.advance()),
            _ => None,
        }
    }

    fn sum(&mut self) -> Option<i64> {
        let mut value = self.factor()?;
        loop {
            match self.token {
                Token::Plus => {
                    self.advance();
                    value = (value + self.factor()?) % MODULUS;
                }
                Token::Times => {
                    self.advance();
                    value = value * self.factor()? % MODULUS;
                }
                _ => return Some(value),
            }
        }
    }
}

fn main() {
    let (mut step, mut total) = (0, 0);
    for _ in 0..common::size() {
        let mut text = String::new();
        write(&mut text, &mut step, 10);
        for _ in 0..4 {
            let mut parser = Parser { text: text.as_bytes(), at: 0, token: Token::End };
            parser.advance();
            total += parser.sum().unwrap_or(-1);
        }
    }
    println!("{total}");
}
