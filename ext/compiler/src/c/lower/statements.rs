//! Statements.

use lang_c::ast::{AsmStatement, BlockItem, Expression, ForInitializer, ForStatement, Label, Statement as Syntax};
use lang_c::span::Node;

use super::scopes::{Lowering, Meaning, Outcome};
use crate::c::tree::{Loop, Statement};

const NOTHING: Statement = Statement::Block(Vec::new());

impl Lowering<'_> {
    pub fn statement(&mut self, syntax: &Node<Syntax>) -> Outcome<Statement> {
        self.deeper(syntax, |this| {
            Ok(match &syntax.node {
                Syntax::Compound(items) => {
                    Statement::Block(this.in_new_scope(|this| {
                        items.iter().map(|it| this.block_item(&it.node)).collect::<Outcome<_>>()
                    })?)
                }
                Syntax::Expression(value) => this.optional(value.as_deref())?.map_or(NOTHING, Statement::Evaluate),
                Syntax::If(choice) => {
                    let (condition, yes) =
                        (this.expression(&choice.node.condition)?, this.statement(&choice.node.then_statement)?);
                    let no = choice.node.else_statement.as_ref().map_or(Ok(NOTHING), |no| this.statement(no))?;
                    Statement::If(condition, [yes, no].into())
                }
                Syntax::Switch(it) => {
                    Statement::Switch(this.expression(&it.node.expression)?, this.statement(&it.node.statement)?.into())
                }
                Syntax::Labeled(labeled) => {
                    let label =
                        if matches!(labeled.node.label.node, Label::Identifier(_)) { NOTHING } else { Statement::Case };
                    Statement::Block(vec![label, this.statement(&labeled.node.statement)?])
                }
                Syntax::While(it) => this.repetition(Some(&it.node.expression), None, &it.node.statement, true)?,
                Syntax::DoWhile(it) => this.repetition(Some(&it.node.expression), None, &it.node.statement, false)?,
                Syntax::For(it) => this.in_new_scope(|this| this.for_loop(&it.node))?,
                Syntax::Return(value) => Statement::Return(this.optional(value.as_deref())?),
                Syntax::Goto(_) => Statement::Goto,
                Syntax::Continue => Statement::Continue,
                Syntax::Break => Statement::Break,
                Syntax::Asm(assembly) => this.assembly(assembly),
            })
        })
    }

    fn optional(&mut self, syntax: Option<&Node<Expression>>) -> Outcome<Option<crate::c::tree::Expression>> {
        syntax.map(|syntax| self.expression(syntax)).transpose()
    }

    fn block_item(&mut self, syntax: &BlockItem) -> Outcome<Statement> {
        match syntax {
            BlockItem::Declaration(declaration) => self.declaration(declaration),
            BlockItem::Statement(statement) => self.statement(statement),
            BlockItem::StaticAssert(_) => Ok(NOTHING),
        }
    }

    fn for_loop(&mut self, syntax: &ForStatement) -> Outcome<Statement> {
        let start = match &syntax.initializer.node {
            ForInitializer::Expression(value) => Statement::Evaluate(self.expression(value)?),
            ForInitializer::Declaration(declaration) => self.declaration(declaration)?,
            ForInitializer::Empty | ForInitializer::StaticAssert(_) => NOTHING,
        };
        let repeated = self.repetition(syntax.condition.as_deref(), syntax.step.as_deref(), &syntax.statement, true)?;
        Ok(Statement::Block(vec![start, repeated]))
    }

    fn repetition(
        &mut self,
        condition: Option<&Node<Expression>>,
        step: Option<&Node<Expression>>,
        body: &Node<Syntax>,
        tests_first: bool,
    ) -> Outcome<Statement> {
        let (condition, step, body_span) = (self.optional(condition)?, self.optional(step)?, self.span(body));
        Ok(Statement::Loop(Loop { condition, step, body: self.statement(body)?, body_span, tests_first }.into()))
    }

    /// It may do anything to the variables that it names.
    fn assembly(&mut self, syntax: &Node<AsmStatement>) -> Statement {
        let span = self.span(syntax);
        let mut reaches_memory = self.tokens.has(span.clone(), &["[", "&", "->"]);
        for at in span.clone() {
            if let Some(&Meaning::Variable(variable)) = self.meaning(&self.tokens[at]) {
                let variable = &mut self.tree.variables[variable];
                variable.escapes = true;
                reaches_memory |= variable.ty.is_pointer() || variable.ty.innermost().0 > 0;
            }
        }
        if reaches_memory {
            self.add_site(&span, Some("assembly is not followed".into()));
        }
        NOTHING
    }
}
