//! A rough look at C, without preprocessing it: its literals, its comments and its words.

use std::ops::Range;

use bstr::ByteSlice;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Part {
    Literal,
    Comment,
    /// With a comment that is never closed.
    Code,
}

/// For showing. Bytes that are not UTF-8 are taken as Latin-1.
pub fn utf8(bytes: &[u8]) -> String {
    let mut text = String::with_capacity(bytes.len());
    for chunk in ByteSlice::utf8_chunks(bytes) {
        text += chunk.valid();
        text.extend(chunk.invalid().iter().map(|&byte| char::from(byte)));
    }
    text
}

pub(crate) fn parts(code: &[u8]) -> impl Iterator<Item = (Part, &[u8])> {
    let mut rest = code;
    std::iter::from_fn(move || {
        let (kind, length) = match rest {
            [] => return None,
            [quote @ (b'"' | b'\''), ..] => (Part::Literal, literal_length(rest, *quote)),
            [b'/', b'/', ..] => (Part::Comment, line_comment_length(rest)),
            [b'/', b'*', body @ ..] => body.find("*/").map_or((Part::Code, rest.len()), |end| (Part::Comment, end + 4)),
            [_, after @ ..] => (Part::Code, 1 + after.find_byteset("\"'/").unwrap_or(after.len())),
        };
        rest.split_off(..length).map(|part| (kind, part))
    })
}

/// As for a compiler, a quote that is not closed ends with its line.
fn literal_length(code: &[u8], quote: u8) -> usize {
    let mut at = 1;
    loop {
        match code.get(at) {
            None | Some(b'\n') => return at.min(code.len()),
            Some(&byte) if byte == quote => return at + 1,
            Some(b'\\') => at += 2,
            Some(_) => at += 1,
        }
    }
}

fn line_comment_length(code: &[u8]) -> usize {
    let is_continued = |line: &[u8]| line.trim_end_with(|mark| mark == ' ' || mark == '\t').ends_with(b"\\");
    code.find_iter("\n").find(|&end| !is_continued(&code[..end])).unwrap_or(code.len())
}

/// Turns comments into spaces, keeping every other token at its line and column.
pub fn without_comments(code: &str) -> String {
    let mut blanked = Vec::with_capacity(code.len());
    for (kind, part) in parts(code.as_bytes()) {
        if kind == Part::Comment {
            // A comment's line breaks do not end a directive, and neither do escaped ones.
            blanked.extend(b" \\\n".repeat(part.find_iter("\n").count()));
            blanked.resize(blanked.len() + part.rsplit_str("\n").next().map_or(0, <[u8]>::len), b' ');
        } else {
            blanked.extend(part);
        }
    }
    utf8(&blanked)
}

pub(crate) fn is_in_word(mark: char) -> bool {
    mark == '_' || mark.is_ascii_alphanumeric()
}

pub(crate) fn words(code: &str) -> impl DoubleEndedIterator<Item = &str> {
    code.split(|mark| !is_in_word(mark)).filter(|word| !word.is_empty())
}

/// Each line with those that backslashes join to it.
pub(crate) fn logical_lines(code: &str) -> impl Iterator<Item = &str> {
    let ends = code.match_indices('\n').map(|(at, _)| at).filter(|&at| !code[..at].ends_with('\\'));
    let mut start = 0;
    ends.map(|at| at + 1)
        .chain([code.len()])
        .map(move |end| &code[Range { start: std::mem::replace(&mut start, end), end }])
}

/// At most so many characters.
pub(crate) fn start_of(text: &str, count: usize) -> &str {
    text.char_indices().nth(count).map_or(text, |(at, _)| &text[..at])
}

pub(crate) fn first_line(text: &str) -> &str {
    text.lines().next().unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn comments_become_spaces_and_literals_stay() {
        assert_eq!(without_comments("a /* b */ \"/* c */\" '\"' // d\ne"), "a         \"/* c */\" '\"'     \ne");
        assert_eq!(without_comments("a /* b\nc */ d // e\\ \nf\ng /* h"), "a  \\\n     d  \\\n \ng /* h");
    }

    #[test]
    fn stray_bytes_are_latin_1() {
        assert_eq!(utf8(b"\xE9t\xC3\xA9"), "été");
    }
}
