//! Sorts the simulator's reports out of a script's error output, and counts those that are alike.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use opencl_rb_builds::text::utf8;

use crate::libraries::absolute;

const KERNEL: &str = "\tKernel: ";

/// Its files and lines, what happened, and the kernel.
type Problem = (BTreeSet<(String, usize)>, String, String);

#[derive(Default)]
pub struct Log {
    held: Vec<String>,
    counts: BTreeMap<Problem, usize>,
}

impl Log {
    /// Gives what has turned out to be no part of a report: that is an empty line, a heading, and lines that start
    /// with a tab.
    pub fn take(&mut self, line: &str) -> String {
        let is_empty = line.trim_end_matches(['\r', '\n']).is_empty();
        let continues = match self.held.len() {
            0 => false,
            1 => !is_empty,
            2 => line.starts_with(KERNEL),
            _ => line.starts_with('\t'),
        };
        let rest = if continues { String::new() } else { self.finish() };
        if continues || is_empty {
            self.held.push(line.into());
            return rest;
        }
        rest + line
    }

    pub fn finish(&mut self) -> String {
        let held = std::mem::take(&mut self.held);
        let [_, heading, kernel, details @ ..] = &held[..] else { return held.concat() };
        let problem = (
            details.iter().filter_map(|line| place(line)).collect(),
            event(heading.trim()),
            kernel[KERNEL.len()..].trim().into(),
        );
        *self.counts.entry(problem).or_default() += 1;
        String::new()
    }

    /// By place, since the simulator's threads report in any order.
    pub fn problems(&self) -> Vec<String> {
        let describe = |((places, what, kernel), &count): (&Problem, &usize)| {
            let mut names = places.iter().map(|(file, line)| format!("{file}:{line}"));
            let (first, others) =
                (names.next().unwrap_or("(unknown line)".into()), names.map(|it| format!(", with {it}")));
            let times = if count > 1 { format!(" ({count} times)") } else { String::new() };
            let line = places.first().and_then(|(file, line)| source_line(file, *line)).unwrap_or_default();
            format!("{first}: {what} in kernel {kernel}{}{times}{line}", others.collect::<String>())
        };
        self.counts.iter().map(describe).collect()
    }
}

/// Without the address, which differs each time.
fn event(heading: &str) -> String {
    let located = heading.split_once(" memory address ").and_then(|(start, address)| {
        let (what, space) = start.rsplit_once(" at ")?;
        Some(format!("{what} in {space} memory{}", address.trim_start_matches(|mark: char| !mark.is_whitespace())))
    });
    let text = located.unwrap_or(heading.into());
    match text.strip_prefix("Invalid ").filter(|rest| rest.starts_with("read") || rest.starts_with("write")) {
        Some(access) => format!("out-of-bounds {access}"),
        None => text.chars().take(1).flat_map(char::to_lowercase).chain(text.chars().skip(1)).collect(),
    }
}

fn place(line: &str) -> Option<(String, usize)> {
    let (numbers, file) = line.trim_end().strip_prefix("\tAt line ")?.strip_suffix(':')?.split_once(" of ")?;
    // Clang drops the folders that a path shares with the working one.
    let rooted = || absolute(".").ancestors().map(|folder| folder.join(file)).find(|path| path.is_file());
    let path = if Path::new(file).exists() { None } else { rooted() };
    Some((path.map_or(file.into(), |path| path.display().to_string()), numbers.split(' ').next()?.parse().ok()?))
}

fn source_line(file: &str, line: usize) -> Option<String> {
    let text = utf8(&std::fs::read(Some(Path::new(file)).filter(|path| path.is_file())?).ok()?);
    Some(format!("\n    {}", text.lines().nth(line.checked_sub(1)?)?.trim()))
}

#[cfg(test)]
mod tests {
    #[test]
    fn reports_are_counted_and_other_lines_pass() {
        let report = "\nInvalid write of size 4 at global memory address 0x10\n\tKernel: fill\n\tAt line 2 (column 7) of none.cl:\n";
        let (mut log, text) = (super::Log::default(), format!("said\n{report}{report}\nand\n\tmore\n"));
        let passed = text.split_inclusive('\n').map(|line| log.take(line)).collect::<String>() + &log.finish();
        assert_eq!(passed, "said\n\nand\n\tmore\n");
        assert_eq!(
            log.problems(),
            ["none.cl:2: out-of-bounds write of size 4 in global memory in kernel fill (2 times)"]
        );
    }
}
