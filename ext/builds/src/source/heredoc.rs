//! Finds a String's lines in the Ruby files that passed it.

use std::collections::HashMap;
use std::path::PathBuf;

use indexmap::IndexMap;

use super::decoding::name_of;
use crate::text::{utf8, words};

const MOST_FILES: usize = 6;
const MOST_MATCHES: usize = 256;
const MOST_PLACES_OF_A_LINE: usize = 64;
/// A lone line that is no longer, such as `}`, could be any heredoc's.
const TELLING_LENGTH: usize = 8;

struct File {
    path: String,
    lines: Vec<String>,
    /// The line of the call, from 1.
    call: usize,
}

/// Where the String would start. Lines count from 0.
struct Match {
    file: usize,
    /// The file's lines before it.
    offset: isize,
    /// The String's lines that stand there.
    agreeing: Vec<usize>,
    /// The line that opens that heredoc.
    opening: Option<usize>,
    /// A lower one is likelier.
    rank: [isize; 5],
}

pub struct Heredoc {
    lines: Vec<String>,
    files: Vec<File>,
    /// The likeliest first.
    matches: Vec<Match>,
}

impl Match {
    fn rivals(&self, other: &Self) -> bool {
        let shared = || self.agreeing.iter().filter(|line| other.agreeing.binary_search(line).is_ok()).count();
        (self.file, self.opening) != (other.file, other.opening) && shared() * 2 >= self.agreeing.len()
    }
}

impl Heredoc {
    /// `callers` are files and lines, the nearest first.
    pub fn find(text: &str, callers: &[(PathBuf, usize)]) -> Self {
        let mut nearest = IndexMap::new();
        callers.iter().for_each(|(path, line)| _ = nearest.entry(path).or_insert(*line));
        let read = |(path, call): (&PathBuf, usize)| {
            Some(File {
                lines: utf8(&std::fs::read(path).ok()?).lines().map(Into::into).collect(),
                path: name_of(path),
                call,
            })
        };
        let files = nearest.into_iter().take(MOST_FILES).filter_map(read).collect();
        let mut heredoc =
            Self { lines: text.lines().map(|line| line.trim().into()).collect(), files, matches: Vec::new() };
        let mut all: Vec<_> = (0..heredoc.files.len()).flat_map(|file| heredoc.matches_in(file)).collect();
        all.sort_by_key(|found| found.rank);
        // Of heredocs that would explain the same lines, only one was passed.
        for found in all.into_iter().take(MOST_MATCHES) {
            if !heredoc.matches.iter().any(|likelier| found.rivals(likelier)) {
                heredoc.matches.push(found);
            }
        }
        heredoc
    }

    fn filled_lines(&self) -> usize {
        self.lines.iter().filter(|line| !line.is_empty()).count()
    }

    fn line_of(&self, found: &Match, line: usize) -> Option<(&File, usize)> {
        Some((&self.files[found.file], line.checked_add_signed(found.offset)?))
    }

    /// The file and line where the whole String stands as it is.
    pub fn start(&self) -> Option<(&str, usize)> {
        let stands = |found: &Match, line| {
            self.line_of(found, line).is_some_and(|(file, at)| file.lines[at].trim() == self.lines[line])
        };
        let is_whole = |found: &&Match| {
            found.agreeing.len() == self.filled_lines() && found.agreeing.iter().all(|&it| stands(found, it))
        };
        self.line_of(self.matches.iter().find(is_whole)?, 0).map(|(file, at)| (&*file.path, at + 1))
    }

    /// The file, line and text of the String's line of this number.
    pub fn locate(&self, number: usize) -> Option<(&str, usize, Option<&str>)> {
        let line = number.checked_sub(1)?;
        let wanted = self.lines.get(line)?;
        let has_it = |found: &&Match| {
            found.agreeing.contains(&line) && (found.agreeing.len() > 1 || wanted.len() > TELLING_LENGTH)
        };
        // Interpolation may change a line or shift those after it.
        let likeliest = || self.matches.first().filter(|found| found.agreeing.len() * 2 >= self.filled_lines());
        let literal_in_call = || {
            let calls = self.files.iter().filter_map(|file| Some((file, file.call.checked_sub(1)?)));
            calls
                .filter(|_| !wanted.is_empty())
                .find(|(file, at)| file.lines.get(*at).is_some_and(|it| it.contains(wanted)))
        };
        let found = self.matches.iter().find(has_it).or_else(likeliest);
        let (file, at) = found.and_then(|found| self.line_of(found, line)).or_else(literal_in_call)?;
        Some((&file.path, at + 1, file.lines.get(at).map(String::as_str)))
    }

    fn matches_in(&self, depth: usize) -> Vec<Match> {
        let file = &self.files[depth];
        let opens = |line: &str| line.contains("<<") && pattern!(r#"<<[~-]?["']?[A-Z_]"#).is_match(line);
        let openings: Vec<_> = (0..file.lines.len()).filter(|&at| opens(&file.lines[at])).collect();
        let rank = |(offset, agreeing): (isize, Vec<usize>)| {
            let opening = openings.iter().copied().rfind(|&at| (at as isize) < offset + agreeing[0] as isize);
            // A heredoc in a variable comes before the call.
            let distance = if offset <= file.call as isize {
                file.call as isize - offset
            } else {
                file.lines.len() as isize + offset
            };
            let bond = opening.filter(|_| agreeing.len() > 1).map_or(2, |opening| bond(file, opening));
            let rank =
                [bond, if bond == 1 { distance } else { 0 }, -(agreeing.len() as isize), depth as isize, distance];
            Match { file: depth, offset, agreeing, opening, rank }
        };
        self.agreements(file).into_iter().map(rank).collect()
    }

    /// For each offset, the String's lines that the file has there.
    fn agreements(&self, file: &File) -> IndexMap<isize, Vec<usize>> {
        let mut places = HashMap::<_, Vec<_>>::new();
        file.lines.iter().enumerate().for_each(|(at, line)| places.entry(line.trim()).or_default().push(at));
        let mut templates: Vec<_> =
            places.keys().filter_map(|&line| Some((line, around_interpolation(line)?))).collect();
        templates.sort();
        let mut agreements = IndexMap::<_, Vec<_>>::new();
        for (index, line) in self.lines.iter().enumerate().filter(|(_, line)| !line.is_empty()) {
            let filled = templates
                .iter()
                .filter(|(it, (start, end))| it != line && line.starts_with(start) && line.ends_with(end));
            for text in [&**line].into_iter().chain(filled.map(|(template, _)| *template)) {
                for &at in places.get(text).into_iter().flatten().take(MOST_PLACES_OF_A_LINE) {
                    agreements.entry(at as isize - index as isize).or_default().push(index);
                }
            }
        }
        agreements
    }
}

/// What a line has before its first interpolation and after its last, unless that is nothing.
fn around_interpolation(line: &str) -> Option<(&str, &str)> {
    let (start, rest) = line.split_once("#{")?;
    Some((start, rest.rsplit_once('}')?.1)).filter(|ends| *ends != ("", ""))
}

/// 0 if the calling line opens the heredoc, 1 if it uses the name that the heredoc was given, and otherwise 2.
fn bond(file: &File, opening: usize) -> isize {
    let name = pattern!(r"(\w+)\)?\s*[={]\s*<<").captures(&file.lines[opening]);
    let call = file.call.checked_sub(1).and_then(|at| file.lines.get(at));
    match name.zip(call) {
        _ if opening + 1 == file.call => 0,
        Some((name, call)) if words(call).any(|word| word == &name[1]) => 1,
        _ => 2,
    }
}
