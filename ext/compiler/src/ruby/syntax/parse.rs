//! Runs Prism, and finds the block or the methods in what it gives.

use ruby_prism::{Node, Options, Scope, StatementsNode, parse_with_options};

use super::reader::{Reader, name_of};
use super::text::{Refusal, Text};
use super::tree::Code;

const LONGEST: usize = 1 << 20;

pub(super) fn block(text: Text, around: &[String]) -> Result<Code, Box<Refusal>> {
    read(text, around, false, |reader, statements| {
        let [only] = &statements.body().iter().collect::<Vec<_>>()[..] else { return None };
        let block = match only.as_lambda_node() {
            Some(lambda) => reader.block(lambda.locals(), lambda.parameters(), lambda.body(), &only.location()),
            None => {
                let block = only.as_call_node()?.block()?.as_block_node()?;
                reader.block(block.locals(), block.parameters(), block.body(), &block.location())
            }
        };
        reader.code.blocks.push(block);
        Some(())
    })
}

pub(super) fn modules(text: Text) -> Result<Code, Box<Refusal>> {
    read(text, &[], true, |reader, statements| {
        for module in statements.body().iter() {
            let module = module.as_module_node()?;
            let full = |name: &[u8]| format!("{}#{}", name_of(module.name()), String::from_utf8_lossy(name));
            let symbol = |node: Node| node.as_symbol_node().map(|symbol| full(symbol.unescaped()));
            for item in module.body()?.as_statements_node()?.body().iter() {
                if let Some(alias) = item.as_alias_method_node() {
                    let block = *reader.code.names.get(&symbol(alias.old_name())?)?;
                    reader.code.names.insert(symbol(alias.new_name())?, block);
                    continue;
                }
                let method = item.as_def_node()?;
                let parameters = method.parameters().map(|list| list.as_node());
                let block = reader.block(method.locals(), parameters, method.body(), &item.location());
                reader.code.names.insert(full(method.name().as_slice()), reader.code.blocks.len());
                reader.code.blocks.push(block);
            }
        }
        Some(())
    })
}

fn read(
    text: Text,
    around: &[String],
    is_library: bool,
    take: impl FnOnce(&mut Reader, StatementsNode) -> Option<()>,
) -> Result<Code, Box<Refusal>> {
    let Some(block) = text.lines.get(text.block.clone()).filter(|block| block.len() <= LONGEST) else {
        return Err(text
            .refusal(&text.block, format!("a block has at most {LONGEST} bytes. Split it into functions."))
            .into());
    };
    let source = [&text.wrapping[0], block, &text.wrapping[1]].concat();
    let locals = Scope::default().locals(around.iter().map(|name| name.clone().into_bytes()).collect());
    let options = Options::default().partial_script(true).scopes(vec![locals, Scope::default()]).build();
    let (parsed, mut reader) =
        (parse_with_options(source.as_bytes(), &options), Reader::new(Code { text, ..Code::default() }, is_library));
    if let Some(error) = parsed.errors().next() {
        let message = format!("this is not valid Ruby: {}", String::from_utf8_lossy(error.message()));
        return Err(reader.code.text.refusal(&reader.span(&error.location()), message).into());
    }
    match parsed.node().as_program_node().and_then(|program| take(&mut reader, program.statements())) {
        Some(()) => Ok(reader.code),
        None => Err(reader
            .code
            .text
            .refusal(&reader.code.text.block, "this is not one block. Write |a, b| and a body.")
            .into()),
    }
}
