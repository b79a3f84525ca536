//! A kernel's text: its expressions, statements and routines.

use super::helpers::{Helpers, literal, spelled};
use crate::ir::{Address, Entry, Expr, Kernel, Operator, Routine, Spread, Statement, Ty, Unroll, Variable, WorkItem};
use crate::plan::Argument;
use crate::source::{Parameter, Source};
use crate::target::Target;
use crate::types::Type;

pub fn render(kernel: &Kernel, target: &Target) -> Source {
    let mut helpers = Helpers { target, definitions: Default::default(), snippets: Vec::new() };
    let parameter = |(variable, argument): &(Variable, Argument)| match *argument {
        Argument::Buffer { writes, .. } => Parameter::Buffer { ty: variable.ty.scalar, writes },
        _ => Parameter::Value(variable.ty.scalar),
    };
    let parameters: Vec<_> = kernel.parameters.iter().map(parameter).collect();
    let names: Vec<_> = kernel.parameters.iter().map(|(variable, _)| &*variable.name).collect();
    let declare = |(parameter, name): (&Parameter, &&str)| match *parameter {
        Parameter::Buffer { ty, writes } => format!("global {}{ty} *{name}", if writes { "" } else { "const " }),
        Parameter::Value(ty) => format!("{ty} {name}"),
    };
    let declarations = parameters.iter().zip(&names).map(declare).collect::<Vec<_>>().join(", ");
    let own = match &kernel.entry {
        Entry::Generated(body) => {
            let attribute = if target.is_cpu() { "__attribute__((reqd_work_group_size(1, 1, 1)))\n" } else { "" };
            format!("{attribute}kernel void orb_{}({declarations}) {{\n{}}}\n", kernel.label, helpers.block(body, 1))
        }
        Entry::Written { text, routines, combine } => {
            let combine = combine.iter().map(|function| format!("#define COMBINE {}\n", helpers.function(function, 1)));
            let macros = format!("#define PARAMETERS {declarations}\n#define ARGUMENTS {}\n", names.join(", "));
            macros
                + &combine.collect::<String>()
                + &routines.iter().map(|it| helpers.routine(it)).collect::<String>()
                + text
        }
    };
    let text = helpers.definitions.values().map(String::as_str).chain(["\n", &own]).collect();
    Source { label: kernel.label, text, foreign: helpers.foreign_code(), parameters }
}

impl Helpers<'_> {
    fn routine(&mut self, Routine { name, parameters, result, body }: &Routine) -> String {
        let parameters: String = parameters.iter().map(|it| format!("{} {}, ", spelled(it.ty), it.name)).collect();
        let result = result.map_or("void".into(), spelled);
        format!("static inline {result} {name}({parameters}PARAMETERS) {{\n{}}}\n\n", self.block(body, 1))
    }

    fn block(&mut self, statements: &[Statement], depth: usize) -> String {
        statements.iter().map(|it| format!("{}{}\n", "  ".repeat(depth), self.statement(it, depth))).collect()
    }

    fn braces(&mut self, statements: &[Statement], depth: usize) -> String {
        format!("{{\n{}{}}}", self.block(statements, depth + 1), "  ".repeat(depth))
    }

    fn statement(&mut self, statement: &Statement, depth: usize) -> String {
        match statement {
            Statement::Let(Variable { name, ty }, value) => format!("{} {name} = {};", spelled(*ty), self.bare(value)),
            Statement::PrivateArray(Variable { name, ty }, length) => format!("{} {name}[{length}];", spelled(*ty)),
            Statement::LocalArray(Variable { name, ty }, length) => format!("local {} {name}[{length}];", spelled(*ty)),
            Statement::Assign(target, value) => format!("{} = {};", self.expression(target), self.bare(value)),
            Statement::Store { address, value, mask } => self.store(address, value, mask.as_ref()),
            Statement::If { condition, then, otherwise } => {
                let first = format!("if ({}) {}", self.bare(condition), self.braces(then, depth));
                if otherwise.is_empty() { first } else { format!("{first} else {}", self.braces(otherwise, depth)) }
            }
            Statement::For { variable: Variable { name, ty }, first, condition, next, unroll, body } => {
                let hint = match unroll {
                    Unroll::By(factor) => format!("#pragma unroll {factor}\n{}", "  ".repeat(depth)),
                    Unroll::Fully => format!("#pragma unroll\n{}", "  ".repeat(depth)),
                };
                let [first, condition, next] = [first, condition, next].map(|it| self.bare(it));
                format!(
                    "{hint}for ({} {name} = {first}; {condition}; {name} = {next}) {}",
                    spelled(*ty),
                    self.braces(body, depth)
                )
            }
            Statement::Barrier => "barrier(CLK_LOCAL_MEM_FENCE);".into(),
            Statement::Return(value) => format!("return {};", self.bare(value)),
        }
    }

    /// Without brackets around the whole.
    fn bare(&mut self, expression: &Expr) -> String {
        let (text, mut depth) = (self.expression(expression), 0);
        let first_closing = text.bytes().position(|byte| {
            depth += i32::from(byte == b'(') - i32::from(byte == b')');
            depth == 0
        });
        if text.starts_with('(') && first_closing == Some(text.len() - 1) {
            text[1..text.len() - 1].into()
        } else {
            text
        }
    }

    fn expression(&mut self, expression: &Expr) -> String {
        let ty = expression.ty();
        match expression {
            Expr::Variable(variable) => variable.name.to_string(),
            Expr::Constant(constant) => literal(*constant),
            Expr::WorkItem(WorkItem::Group) => "(uint)get_group_id(0)".into(),
            Expr::WorkItem(WorkItem::LocalId) => "(uint)get_local_id(0)".into(),
            Expr::Scalar(operator, both) => {
                let [left, right] = both.each_ref().map(|it| self.expression(it));
                match symbol(*operator) {
                    Some(symbol) => format!("({left} {symbol} {right})"),
                    None => format!("min(({0}){left}, ({0}){right})", ty.scalar),
                }
            }
            Expr::Apply(function, operands) => {
                let operands: Vec<_> = operands.iter().map(|operand| self.expression(operand)).collect();
                self.call(function, ty.lanes, &operands)
            }
            Expr::Splat(value, _) if ty.scalar == Type::Bool => {
                format!("(({})(-(int){}))", spelled(ty), self.expression(value))
            }
            Expr::Splat(value, _) => format!("(({})({}))", spelled(ty), self.bare(value)),
            Expr::Half(value, is_upper) => {
                let half = format!("{}.{}", self.expression(value), if *is_upper { "hi" } else { "lo" });
                if ty == Type::Bool.into() { format!("({half} != 0)") } else { half }
            }
            Expr::Lane(vector, lane) if ty.scalar == Type::Bool => {
                format!("({}.s{lane:x} != 0)", self.expression(vector))
            }
            Expr::Lane(vector, lane) => format!("{}.s{lane:x}", self.expression(vector)),
            Expr::Lanes(scalars) => {
                let sign = if ty.scalar == Type::Bool { "-(int)" } else { "" };
                let scalars: Vec<_> = scalars.iter().map(|it| format!("{sign}{}", self.expression(it))).collect();
                format!("(({})({}))", spelled(ty), scalars.join(", "))
            }
            Expr::Any(value) if value.ty().lanes > 1 => format!("any({})", self.bare(value)),
            Expr::Any(value) => self.expression(value),
            Expr::LaneNumbers(_) => {
                format!(
                    "(({})({}))",
                    spelled(ty),
                    (0..ty.lanes).map(|lane| lane.to_string()).collect::<Vec<_>>().join(", ")
                )
            }
            Expr::Element(array, at) => format!("{}[{}]", array.name, self.bare(at)),
            Expr::Load(address, _) => self.load(address, ty),
            Expr::Shuffle(both) => {
                format!("{}({}, {})", self.shuffle(ty.scalar), self.bare(&both[0]), self.bare(&both[1]))
            }
        }
    }

    fn pointer(&mut self, address: &Address) -> String {
        format!("{} + {}", address.buffer.name, self.expression(&address.index))
    }

    /// The pointer, stride and count that the helpers take.
    fn run_of(&mut self, address: &Address, lanes: usize) -> String {
        let (stride, count) = match &address.spread {
            Spread::Strided { stride, count } => (stride.clone(), count.clone()),
            Spread::Adjacent { count } => (1.into(), count.clone()),
            _ => (1.into(), lanes.into()),
        };
        format!("{}, {}, {}", self.pointer(address), self.bare(&stride), self.bare(&count))
    }

    fn load(&mut self, address: &Address, ty: Ty) -> String {
        match &address.spread {
            Spread::One => format!("{}[{}]", address.buffer.name, self.bare(&address.index)),
            Spread::Aligned => format!("(*(global const {} *)({}))", spelled(ty), self.pointer(address)),
            Spread::Scattered { distances } => {
                format!(
                    "{}({}, {})",
                    self.scattered_load(ty, distances.ty().scalar),
                    self.pointer(address),
                    self.bare(distances)
                )
            }
            spread => format!(
                "{}({})",
                self.strided_load(ty, matches!(spread, Spread::Adjacent { .. })),
                self.run_of(address, ty.lanes)
            ),
        }
    }

    fn store(&mut self, address: &Address, value: &Expr, mask: Option<&Expr>) -> String {
        let (ty, value, mask) = (value.ty(), self.bare(value), mask.map(|mask| self.bare(mask)));
        match (&address.spread, mask) {
            (Spread::One, mask) => {
                let condition = mask.map_or(String::new(), |mask| format!("if ({mask}) "));
                format!("{condition}{}[{}] = {value};", address.buffer.name, self.bare(&address.index))
            }
            (_, Some(mask)) => {
                format!("{}({}, {value}, {mask});", self.masked_store(ty), self.run_of(address, ty.lanes))
            }
            (Spread::Adjacent { .. } | Spread::Strided { .. }, None) if !self.target.is_cpu() => {
                format!(
                    "{}({}, {value}, (int{})(-1));",
                    self.masked_store(ty),
                    self.run_of(address, ty.lanes),
                    ty.lanes
                )
            }
            (Spread::Aligned, None) => format!("*(global {} *)({}) = {value};", spelled(ty), self.pointer(address)),
            (spread, None) => {
                let helper = self.strided_store(ty, matches!(spread, Spread::Adjacent { .. }));
                format!("{helper}({}, {value});", self.run_of(address, ty.lanes))
            }
        }
    }
}

/// `None` for the one that is a call.
fn symbol(operator: Operator) -> Option<&'static str> {
    Some(match operator {
        Operator::Add => "+",
        Operator::Subtract => "-",
        Operator::Multiply => "*",
        Operator::Divide => "/",
        Operator::Remainder => "%",
        Operator::Mask => "&",
        Operator::Flip => "^",
        Operator::ShiftDown => ">>",
        Operator::Less => "<",
        Operator::Equal => "==",
        Operator::Both => "&&",
        Operator::Least => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::operations::Op;
    use crate::plan::Place;

    #[test]
    fn statements_branches_and_loops_read_as_c() {
        let variable = |name: &str, ty: Type| Variable { name: name.into(), ty: ty.into() };
        let (out, n, x) = (variable("out", Type::Float), variable("n", Type::Int), variable("x", Type::Float));
        let (at, value) = (Expr::from(&n), Expr::from(&x));
        let store = Statement::Store {
            address: Address { buffer: out.clone(), index: at.clone(), spread: Spread::One },
            value: value.clone(),
            mask: None,
        };
        let branch = Statement::If {
            condition: (&at % 2).is(0),
            then: vec![store],
            otherwise: vec![Statement::Assign(value.clone(), value.under(Op::Sqrt))],
        };
        let body = vec![Statement::For {
            variable: n,
            first: 0.into(),
            condition: at.is_below(9),
            next: at + 1,
            unroll: Unroll::Fully,
            body: vec![branch],
        }];
        let parameters =
            vec![(out, Argument::Buffer { place: Place::Output(0), writes: true }), (x, Argument::Number(0))];
        let text = render(&Kernel { label: "k", parameters, entry: Entry::Generated(body) }, &Target::gpu()).text;
        let expected = "kernel void orb_k(global float *out, float x) { #pragma unroll for (int n = 0; n < 9; n = n + 1) { \
                        if ((n % 2) == 0) { out[n] = x; } else { x = sqrt(x); } } }";
        assert_eq!(text.split_whitespace().collect::<Vec<_>>().join(" "), expected);
    }
}
