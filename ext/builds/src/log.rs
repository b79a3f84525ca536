//! Reads a build log into diagnostics.

use std::collections::HashMap;

use bstr::ByteSlice;
use indexmap::IndexSet;
use opencl_rb_core::driver::error::Diagnostic;

use crate::recipe::Text;
use crate::source::{STRING, Source};
use crate::store::header_folder;
use crate::text::start_of;

const PLACE: &str = r"(?<file>.+?):(?<line>\d{1,9})(?::(?<column>\d{1,9}))?";
const SEVERITY: &str = r"(?:fatal |catastrophic )?(?<severity>error|warning|note)";
/// What drivers that ignore `#line` call the whole text, if not by a number.
const WHOLE_TEXT: [&str; 5] = ["<kernel>", "<stdin>", "<source>", "<program source>", "input.cl"];
const LONGEST_LINE: usize = 2000;

#[derive(PartialEq, Eq, Hash)]
struct Message<'a> {
    file: Option<&'a str>,
    line: Option<usize>,
    column: Option<usize>,
    severity: &'a str,
    text: &'a str,
}

/// A `#line`: its own line, and the line and file that it names.
type Marker = (usize, usize, String);

pub fn diagnostics(log: &str, text: Option<&Text>, source: Option<&Source>) -> Vec<Diagnostic> {
    let mut markers = HashMap::new();
    let place = |Message { file, line, column, severity, text: message }| {
        let unplaced =
            Diagnostic { severity: severity.to_owned(), message: message.to_owned(), ..Diagnostic::default() };
        let Some((file, line)) = file.zip(line) else { return unplaced };
        let markers = markers
            .entry(file)
            .or_insert_with(|| text.and_then(|text| given(text, file)).map_or(Vec::new(), markers_in));
        let (file, line) = match markers[..markers.partition_point(|marker| marker.0 < line)].last() {
            Some((at, named_line, named_file)) => (named_file.clone(), named_line + line - at - 1),
            None => (file.into(), line),
        };
        let source_line = source.and_then(|source| source.line(&file, line));
        // Compilers count bytes.
        let in_characters = |column: usize| {
            let before = |text: &String| text.char_indices().take_while(|(at, _)| at + 1 < column).count();
            source_line.as_ref().map_or(column, |text| before(text) + 1)
        };
        let column = column.map(in_characters);
        let placed = Diagnostic { file: Some(file), line: Some(line), column, source_line, ..unplaced };
        source.and_then(|source| in_ruby_file(&placed, source)).unwrap_or(placed)
    };
    log.lines().filter_map(message).collect::<IndexSet<_>>().into_iter().map(place).collect()
}

fn message(line: &str) -> Option<Message<'_>> {
    if !["error", "warning", "note"].iter().any(|word| line.contains(word)) {
        return None;
    }
    let forms = [
        pattern!(format!("^{SEVERITY}: {PLACE}(?: <Spelling=.*?>)?: (?<text>.*)")), // PoCL
        pattern!(format!("^{PLACE}: {SEVERITY}: (?<text>.*)")),                     // clang
        pattern!(format!(r#"^"(?<file>.+?)", line (?<line>\d{{1,9}}): {SEVERITY}: (?<text>.*)"#)),
        pattern!(format!(r"^(?:ptxas )?{SEVERITY}\s*: (?<text>.*)")),
    ];
    let found = forms.iter().find_map(|form| form.captures(start_of(line, LONGEST_LINE)))?;
    let field = |name| found.name(name).map(|it| it.as_str());
    let number = |name| field(name)?.parse().ok();
    Some(Message {
        file: field("file"),
        line: number("line"),
        column: number("column"),
        severity: field("severity")?,
        text: field("text")?.trim(),
    })
}

/// The text that the driver was given, and calls so.
fn given<'a>(text: &'a Text, file: &str) -> Option<&'a [u8]> {
    let is_whole = WHOLE_TEXT.contains(&file) || file.bytes().all(|byte| byte.is_ascii_digit());
    Some(if is_whole { &text.code } else { text.headers.get(&header_folder::path_within(file)?)? })
}

fn markers_in(text: &[u8]) -> Vec<Marker> {
    let marker = |(at, line): (usize, &[u8])| {
        let (number, file) = line.strip_prefix(b"#line ")?.to_str().ok()?.strip_suffix('"')?.split_once(" \"")?;
        Some((at, number.parse::<u32>().ok()? as usize, pattern!(r"\\(.)").replace_all(file, "$1").into_owned()))
    };
    (1..).zip(text.lines()).filter_map(marker).collect()
}

fn in_ruby_file(diagnostic: &Diagnostic, source: &Source) -> Option<Diagnostic> {
    let own = diagnostic.source_line.as_ref().filter(|_| diagnostic.file.as_deref() == Some(STRING))?;
    let (file, line, rubys) = source.in_ruby_file(diagnostic.line?)?;
    let (rubys, moved) = (rubys?, Diagnostic { file: Some(file.into()), line: Some(line), ..diagnostic.clone() });
    let margin = |line: &str| line.find(own.trim()).map(|at| line[..at].chars().count());
    let Some((theirs, ours)) = margin(rubys).zip(margin(own)) else { return Some(moved) };
    let column = moved.column.map(|column| (column + theirs).saturating_sub(ours).max(1));
    Some(Diagnostic { source_line: Some(rubys.into()), column, ..moved })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(log: &str) -> Vec<Diagnostic> {
        let text = Text { code: "#line 1 \"<string>\"\né one\ntwo\n".into(), ..Text::default() };
        diagnostics(log, Some(&text), Some(&Source::of_string("é one\ntwo\n")))
    }

    #[test]
    fn a_driver_that_ignores_line_directives_is_placed_by_them() {
        let found = read("<program source>:2:4: error: bad\n<program source>:2:4: error: bad\nptxas warning : odd");
        assert_eq!(
            found.iter().map(ToString::to_string).collect::<Vec<_>>(),
            ["<string>:1:3: error: bad\n  é one\n    ^", "warning: odd"]
        );
    }

    #[test]
    fn any_log_is_read() {
        let pieces = [
            "error: ",
            "warning",
            ":",
            "<kernel>",
            "<string>",
            "0",
            "3",
            "999999999999",
            "\n",
            " ",
            "é",
            "\"",
            ", line ",
            ": error: ",
            ":1:1",
            ":2:900",
        ];
        let mut random = fastrand::Rng::with_seed(7);
        let logs = (0..2000)
            .map(|_| (0..random.usize(..30)).map(|_| pieces[random.usize(..pieces.len())]).collect::<String>());
        let shown: Vec<_> = logs.flat_map(|log| read(&log)).map(|found| found.to_string()).collect();
        assert!(shown.len() > 100 && shown.iter().all(|text| text.contains("error") || text.contains("warning")));
    }
}
