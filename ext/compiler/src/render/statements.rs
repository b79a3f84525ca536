//! A kernel's text: its statements and routines.

use super::helpers::{Helpers, declared, spelled};
use crate::ir::{Address, Entry, Expr, Kernel, Routine, Space, Spread, Statement, Ty, Unroll, Variable};
use crate::plan::Argument;
use crate::source::{Parameter, Source};
use crate::target::Target;
use crate::types::Type;

pub fn render(kernel: &Kernel, target: &Target) -> Source {
    let mut helpers = Helpers::new(target);
    let parameter = |(variable, argument): &(Variable, Argument)| match *argument {
        Argument::Buffer { writes, .. } => Parameter::Buffer { ty: variable.ty.scalar, writes },
        _ => Parameter::Value(variable.ty.scalar),
    };
    let parameters: Vec<_> = kernel.parameters.iter().map(parameter).collect();
    let names: Vec<_> = kernel.parameters.iter().map(|(variable, _)| &*variable.name).collect();
    let declare = |(parameter, name): (&Parameter, &&str)| match *parameter {
        Parameter::Buffer { ty, writes } => {
            format!("global {}{} *{name}", if writes { "" } else { "const " }, ty.spelling())
        }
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

    pub fn block(&mut self, statements: &[Statement], depth: usize) -> String {
        statements.iter().map(|it| format!("{}{}\n", "  ".repeat(depth), self.statement(it, depth))).collect()
    }

    fn braces(&mut self, statements: &[Statement], depth: usize) -> String {
        format!("{{\n{}{}}}", self.block(statements, depth + 1), "  ".repeat(depth))
    }

    fn statement(&mut self, statement: &Statement, depth: usize) -> String {
        match statement {
            Statement::Let(Variable { name, ty }, value) => format!("{} {name} = {};", spelled(*ty), self.bare(value)),
            Statement::Declare(declaration) => format!("{};", declared(declaration)),
            Statement::Assign(target, value) => format!("{};", self.assignment(target, value)),
            Statement::Evaluate(value) => format!("{};", self.bare(value)),
            Statement::Store { address, value, mask } => self.store(address, value, mask.as_ref()),
            Statement::If { condition, then, otherwise } => {
                let first = format!("if ({}) {}", self.bare(condition), self.braces(then, depth));
                match &otherwise[..] {
                    [] => first,
                    [next @ Statement::If { .. }] => format!("{first} else {}", self.statement(next, depth)),
                    _ => format!("{first} else {}", self.braces(otherwise, depth)),
                }
            }
            Statement::For { variable, first, condition, next, unroll, body } => {
                let hint = match unroll {
                    Unroll::By(factor) => format!("#pragma unroll {factor}\n{}", "  ".repeat(depth)),
                    Unroll::Fully => format!("#pragma unroll\n{}", "  ".repeat(depth)),
                    Unroll::AsTheDriverLikes => String::new(),
                };
                let (start, step) =
                    (Statement::Let(variable.clone(), first.clone()), self.assignment(&variable.into(), next));
                format!(
                    "{hint}for ({} {}; {step}) {}",
                    self.statement(&start, depth),
                    self.bare(condition),
                    self.braces(body, depth)
                )
            }
            Statement::While(condition, body) => {
                format!("while ({}) {}", self.bare(condition), self.braces(body, depth))
            }
            Statement::Pragma(words) => format!("#pragma {words}"),
            Statement::Break => "break;".into(),
            Statement::Continue => "continue;".into(),
            Statement::Goto(label) => format!("goto {label};"),
            Statement::Label(label) => format!("{label}:;"),
            Statement::Barrier(Space::Global) => "barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);".into(),
            Statement::Barrier(_) => "barrier(CLK_LOCAL_MEM_FENCE);".into(),
            Statement::Return(Some(value)) => format!("return {};", self.bare(value)),
            Statement::Return(None) => "return;".into(),
            Statement::Unreached(_) => ";".into(),
        }
    }

    fn assignment(&mut self, target: &Expr, value: &Expr) -> String {
        let place = self.bare(target);
        match self.infix(value).filter(|(_, _, [left, _])| *left == target && target.ty().scalar != Type::Bool) {
            Some((symbol @ ("+" | "-"), _, [_, right]))
                if *right == 1.into() && matches!(target, Expr::Variable(_)) =>
            {
                format!("{place}{symbol}{symbol}")
            }
            Some((symbol, _, [_, right])) if value.ty() == target.ty() => {
                format!("{place} {symbol}= {}", self.bare(right))
            }
            _ => format!("{place} = {}", self.bare(value)),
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

    pub fn load(&mut self, address: &Address, ty: Ty) -> String {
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
        let expected = "kernel void orb_k(global float *out, float x) { #pragma unroll for (int n = 0; n < 9; n++) { \
                        if (n % 2 == 0) { out[n] = x; } else { x = sqrt(x); } } }";
        assert_eq!(text.split_whitespace().collect::<Vec<_>>().join(" "), expected);
    }
}
