//! A source's tokens after preprocessing, from the same texts that the driver gets.

use std::io;
use std::path::{Component, MAIN_SEPARATOR, Path, PathBuf};
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use indexmap::IndexSet;
use rucc_base::Interner;
use rucc_diag::{Severity, SourceBytes, SourceMap, Span};
use rucc_lex::{PpTokenKind, Punct, TokenFlags};
use rucc_pp::{Builtin, Context, Preprocessor, Tok};
use rucc_session::{FileSystem, SearchPath};
use rustc_hash::FxHashMap;

use super::directives::{dialect, with_queries_renamed};
use super::predefined::Predefined;
use super::tokens::{Location, Obstacle, Token, TokenKind, Tokens};

/// Headers without guards that include each other can double it at each level.
pub const MOST_INCLUSIONS: usize = 20_000;

pub struct Texts {
    pub code: Vec<u8>,
    /// By their paths within the one folder that is searched.
    pub headers: Vec<(String, Vec<u8>)>,
}

/// What preprocessing asked of the headers, with none of the driver's macros.
pub struct Survey {
    pub missing: Vec<String>,
    pub includes_too_often: bool,
}

#[derive(Debug)]
struct Folder {
    files: FxHashMap<PathBuf, SourceBytes>,
    missing: Mutex<IndexSet<PathBuf>>,
    reads: AtomicUsize,
}

impl FileSystem for Folder {
    fn read(&self, path: &Path) -> io::Result<SourceBytes> {
        let path = self.identity(path);
        match self.files.get(&path) {
            Some(bytes) if self.reads.fetch_add(1, Relaxed) < MOST_INCLUSIONS => return Ok(bytes.clone()),
            Some(_) => {}
            None => self.missing.lock().into_iter().for_each(|mut missing| _ = missing.insert(path.clone())),
        }
        Err(io::ErrorKind::NotFound.into())
    }

    fn identity(&self, path: &Path) -> PathBuf {
        path.components().fold(PathBuf::new(), |mut whole, part| {
            match part {
                Component::CurDir => {}
                Component::ParentDir if whole.file_name().is_some() => _ = whole.pop(),
                _ => whole.push(part),
            }
            whole
        })
    }
}

struct Run {
    names: Interner,
    sources: SourceMap,
    folder: Folder,
    preprocessor: Preprocessor,
    output: Vec<Tok>,
}

impl Run {
    fn of(texts: &Texts, predefined: &Predefined) -> Self {
        let files = texts
            .headers
            .iter()
            .map(|(path, text)| (path.into(), SourceBytes::new(with_queries_renamed(text))))
            .collect();
        let folder = Folder { files, missing: Mutex::default(), reads: 0.into() };
        let (mut names, mut sources, mut preprocessor) = (Interner::new(), SourceMap::new(), Preprocessor::new());
        for (name, builtin) in Builtin::ALL {
            preprocessor.macros_mut().define_builtin(names.intern(name), builtin, Span::DUMMY);
        }
        let (mut search, mut output) = (SearchPath::new(), Vec::new());
        search.push_bracket(".");
        for text in [predefined.definitions().into_bytes(), with_queries_renamed(&texts.code)] {
            let Ok(file) = sources.add("<source>", text) else { break };
            let mut context = Context::new(&mut names, &mut sources, &folder, &search);
            context.lex = dialect();
            output = preprocessor.run(file, &mut context);
        }
        Self { names, sources, folder, preprocessor, output }
    }

    fn location(&self, span: Span) -> Option<Location> {
        self.sources.presumed(span.lo).map(|place| Location { file: place.name.into(), line: place.line })
    }

    /// A literal's bytes that are not UTF-8 become escapes of the same value.
    fn spelling(&self, token: &Tok) -> String {
        let Some(symbol) = token.value else { return token.punct().map_or("", Punct::as_str).into() };
        self.names.resolve_bytes(symbol).utf8_chunks().fold(String::new(), |mut text, chunk| {
            text.push_str(chunk.valid());
            text.extend(chunk.invalid().iter().map(|byte| format!("\\{byte:03o}")));
            text
        })
    }
}

pub fn survey(texts: &Texts) -> Survey {
    let Folder { missing, reads, .. } = Run::of(texts, &Predefined::default()).folder;
    let missing = missing.into_inner().unwrap_or_default();
    Survey {
        missing: missing.iter().map(|path| path.to_string_lossy().replace(MAIN_SEPARATOR, "/")).collect(),
        includes_too_often: reads.into_inner() > MOST_INCLUSIONS,
    }
}

pub(super) fn expand(texts: &Texts, predefined: &Predefined) -> Result<Tokens, Obstacle> {
    let run = Run::of(texts, predefined);
    if let Some(error) = run.preprocessor.diagnostics().iter().find(|it| it.severity == Severity::Error) {
        return Err(Obstacle { location: run.location(error.span), reason: error.message.clone() });
    }
    let (mut files, mut list) = (IndexSet::new(), Vec::<Token>::new());
    for token in &run.output {
        let (text, starts_line) = (run.spelling(token), token.flags.has(TokenFlags::START_OF_LINE));
        if let Some(pragma) = list.last_mut().filter(|last| last.kind == TokenKind::Pragma && !starts_line) {
            pragma.text = format!("{} {text}", pragma.text);
            continue;
        }
        let kind = match token.kind {
            PpTokenKind::Ident => TokenKind::Word,
            PpTokenKind::Number => TokenKind::Number,
            PpTokenKind::StringLit => TokenKind::Text,
            PpTokenKind::Punct(Punct::Hash) => TokenKind::Pragma,
            _ => TokenKind::Other,
        };
        let (file, line) = run.sources.presumed(token.report_span().lo).map_or(("", 0), |it| (it.name, it.line));
        list.push(Token { text, kind, file: files.insert_full(file).0, line });
    }
    let tokens = Tokens { list, files: files.into_iter().map(String::from).collect() };
    // The preprocessor acts on these as directives, and passes them by in `_Pragma`.
    let is_unheeded = |token: &Token| {
        token.kind == TokenKind::Pragma
            && matches!(token.text.split(' ').nth(2), Some("once" | "push_macro" | "pop_macro"))
    };
    match tokens.list.iter().position(is_unheeded) {
        Some(at) => Err(tokens.obstacle(at, "this _Pragma is followed only as a #pragma")),
        None => Ok(tokens),
    }
}
