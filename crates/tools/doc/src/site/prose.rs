//! Markdown as HTML.

use pulldown_cmark::{CodeBlockKind, CowStr, Event, HeadingLevel, Tag, TagEnd, html};

use super::{code, escape};
use crate::comment;

/// Headings start at `top`. `address_of` gives the address of what a piece of inline code names.
pub fn render(prose: &str, top: HeadingLevel, address_of: impl Fn(&str) -> Option<String>) -> String {
    let lowered = |level| HeadingLevel::try_from(top as usize + level as usize - 1).unwrap_or(HeadingLevel::H6);
    let (mut events, mut safe, mut open_links) = (comment::events(prose), Vec::new(), 0);
    while let Some(event) = events.next() {
        safe.push(match event {
            Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(info)))
                if comment::cerune_attributes(&info).is_some() =>
            {
                let text = comment::block_text(events.by_ref());
                Event::Html(format!("<pre><code>{}</code></pre>\n", code::highlight(text.trim_end(), |_| None)).into())
            }
            Event::Html(text) | Event::InlineHtml(text) => Event::Text(text),
            Event::Start(Tag::HtmlBlock) => Event::Start(Tag::Paragraph),
            Event::End(TagEnd::HtmlBlock) => Event::End(TagEnd::Paragraph),
            Event::Start(Tag::Heading { level, .. }) => {
                Event::Start(Tag::Heading { level: lowered(level), id: None, classes: Vec::new(), attrs: Vec::new() })
            }
            Event::End(TagEnd::Heading(level)) => Event::End(TagEnd::Heading(lowered(level))),
            // A page fetches nothing by itself, so an image is a link to it.
            Event::Start(
                Tag::Link { link_type, dest_url, title, id } | Tag::Image { link_type, dest_url, title, id },
            ) => {
                open_links += 1;
                Event::Start(Tag::Link { link_type, dest_url: harmless(dest_url), title, id })
            }
            Event::End(TagEnd::Link | TagEnd::Image) => {
                open_links -= 1;
                Event::End(TagEnd::Link)
            }
            Event::Code(text)
                if open_links == 0
                    && let Some(address) = address_of(&text) =>
            {
                Event::InlineHtml(format!(r#"<a href="{address}"><code>{}</code></a>"#, escape(&text)).into())
            }
            other => other,
        });
    }
    let mut page = String::new();
    html::push_html(&mut page, safe.into_iter());
    page
}

/// The first sentence, with no element around it and no link in it.
pub fn summary(prose: &str) -> String {
    let sentence = comment::summary(prose);
    let inline = |event| match event {
        Event::Code(text) => format!("<code>{}</code>", escape(&text)),
        Event::Text(text) | Event::Html(text) | Event::InlineHtml(text) => escape(&text),
        _ => String::new(),
    };
    comment::events(&sentence).map(inline).collect()
}

/// An address of the web, of mail, or with no scheme. Any other could run a script.
fn harmless(address: CowStr) -> CowStr {
    let scheme = address.split_once(':').map(|parts| parts.0).filter(|scheme| !scheme.contains(['/', '#', '?']));
    let is_known = |scheme: &str| ["http", "https", "mailto"].iter().any(|known| scheme.eq_ignore_ascii_case(known));
    if scheme.is_none_or(is_known) { address } else { "#".into() }
}
