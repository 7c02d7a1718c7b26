//! Turns Markdown into HTML with a table of contents. The size is the number of pages.
use std::fmt::Write;

#[path = "../../library/common.rs"]
pub mod common;

const WORDS: &str =
    "the,compiler,keeps,every,check,and,**never**,guesses,`a < b`,when,*values*,move,[docs](guide.html),R&D,of,arrays";

enum Block<'a> {
    Heading(usize, &'a str),
    Paragraph(String),
    List(Vec<&'a str>),
    Code(Vec<&'a str>),
}

fn draw(at: &mut usize, limit: usize) -> usize {
    *at += 1;
    common::random(*at) as usize % limit
}

fn make_page(at: &mut usize, words: &[&str]) -> String {
    let mut page = String::new();
    for _ in 0..40 {
        let kind = draw(at, 6);
        if kind == 0 {
            writeln!(page, "{} Part {}: On Values", "#".repeat(1 + draw(at, 3)), draw(at, 100)).unwrap();
        } else {
            page += if kind == 1 { "```\n" } else { "" };
            for _ in 0..1 + draw(at, 5) {
                page += if kind == 2 { "  - " } else { "" };
                let sentence: Vec<_> = (0..4 + draw(at, 9)).map(|_| words[draw(at, words.len())]).collect();
                page += &sentence.join(" ");
                page += "\n";
            }
            page += if kind == 1 { "```\n" } else { "" };
        }
        page += "\n";
    }
    page
}

fn parse(source: &str) -> Vec<Block<'_>> {
    let (mut blocks, mut pending) = (Vec::new(), Vec::new());
    let (mut is_code, mut is_list) = (false, false);
    for raw_line in source.lines() {
        let line = raw_line.trim_ascii();
        if line.starts_with("```") {
            if is_code {
                blocks.push(Block::Code(std::mem::take(&mut pending)));
            }
            is_code = !is_code;
        } else if is_code {
            pending.push(raw_line);
        } else if let Some((marks, title)) = line.starts_with('#').then(|| line.split_once(' ')).flatten() {
            blocks.push(Block::Heading(marks.len(), title));
        } else if let Some(item) = line.strip_prefix("- ") {
            is_list = true;
            pending.push(item);
        } else if !line.is_empty() {
            pending.push(line);
        } else if !pending.is_empty() {
            let lines = std::mem::take(&mut pending);
            blocks.push(if is_list { Block::List(lines) } else { Block::Paragraph(lines.join(" ")) });
            is_list = false;
        }
    }
    blocks
}

fn escape(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}

fn inline(text: &str) -> String {
    let (mut html, bytes) = (String::new(), text.as_bytes());
    let (mut at, mut plain) = (0, 0);
    while at < text.len() {
        let (mark, tag) = match bytes[at] {
            b'*' if bytes[at + 1] == b'*' => ("**", "strong"),
            b'*' => ("*", "em"),
            b'`' => ("`", "code"),
            b'[' => (")", "a"),
            _ => {
                at += 1;
                continue;
            }
        };
        html += &escape(&text[plain..at]);
        let start = at + mark.len();
        let end = start + text[start..].find(mark).unwrap();
        let inner = &text[start..end];
        match inner.split_once("](") {
            Some((label, target)) => write!(html, "<a href=\"{target}\">{}</a>", escape(label)).unwrap(),
            None => write!(html, "<{tag}>{}</{tag}>", escape(inner)).unwrap(),
        }
        at = end + mark.len();
        plain = at;
    }
    html + &escape(&text[plain..])
}

fn slug(title: &str) -> String {
    title.to_ascii_lowercase().replace(':', "").split_ascii_whitespace().collect::<Vec<_>>().join("-")
}

fn render(blocks: &[Block]) -> String {
    let (mut contents, mut body) = (String::new(), String::new());
    for block in blocks {
        match block {
            Block::Heading(level, title) => {
                let id = slug(title);
                writeln!(contents, "<a href=\"#{id}\">{title}</a>").unwrap();
                writeln!(body, "<h{level} id=\"{id}\">{}</h{level}>", inline(title))
            }
            Block::Paragraph(text) => writeln!(body, "<p>{}</p>", inline(text)),
            Block::List(items) => {
                let items: Vec<_> = items.iter().map(|item| format!("<li>{}</li>", inline(item))).collect();
                writeln!(body, "<ul>{}</ul>", items.concat())
            }
            Block::Code(lines) => writeln!(body, "<pre>{}</pre>", escape(&lines.join("\n"))),
        }
        .unwrap();
    }
    contents + &body
}

fn main() {
    let (mut at, mut checksum) = (0, 0);
    let words: Vec<_> = WORDS.split(',').collect();
    for _ in 0..common::size() {
        let html = render(&parse(&make_page(&mut at, &words)));
        checksum = (checksum * 31 + html.len() + usize::from(html.as_bytes()[html.len() / 2])) % 1_000_000_007;
    }
    println!("{checksum}");
}
