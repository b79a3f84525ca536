//! Prism's nodes as ours. `unless`, `until`, `case`, `for` and a variable's `+=` become what they stand for.

use ruby_prism::{self as prism, ArgumentsNode, ConstantList, Location, NodeList, StatementsNode};

use super::reader::{Reader, name_of};
use super::text::Span;
use super::tree::{Block, Call, Jump, Kind, Node, Outside, Passed, Target, Targets};

/// Deeper code is refused, which bounds the stack that any walk of a tree needs.
const DEEPEST: usize = 400;
/// Their methods are the compiler's own.
const MODULES: [&str; 4] = ["Math", "Array", "Complex", "Integer"];

/// Takes the first arm whose `as_` method gives a node.
macro_rules! which {
    ($node:expr, $($method:ident($it:pat) => $arm:expr,)+ ..$otherwise:expr) => {
        $(if let Some($it) = $node.$method() { $arm } else)+ { $otherwise }
    };
}

impl Reader {
    pub fn block(
        &mut self,
        locals: ConstantList,
        parameters: Option<prism::Node>,
        body: Option<prism::Node>,
        location: &Location,
    ) -> Block {
        let (id, span) = (self.enter(locals.iter().map(name_of)), self.span(location));
        let (parameters, defaults) = parameters.map(|list| self.parameters(&list, &span)).unwrap_or_default();
        let body = self.or_nil(body, &span);
        Block { id, parameters, defaults, body, assigns_outside: self.leave() }
    }

    fn parameters(&mut self, node: &prism::Node, span: &Span) -> (Targets, Vec<Node>) {
        let alone = |list| (Targets { list, rest: None }, Vec::new());
        which!(node,
            as_block_parameters_node(it) => it.parameters().map(|it| self.parameters(&it.as_node(), span)).unwrap_or_default(),
            as_numbered_parameters_node(it) => alone((1..=it.maximum()).map(|at| self.target(format!("_{at}"), 0, span)).collect()),
            as_it_parameters_node(_) => {
                let variable = self.declare("it".into());
                alone(vec![self.assigned(variable)])
            },
            as_parameters_node(it) => {
                let (optionals, rest) = (it.optionals(), it.rest());
                let other = it.keywords().first().or(it.keyword_rest()).or(it.block().filter(|_| !self.is_library));
                if let Some(other) = other.or(optionals.first().filter(|_| rest.is_some() || !it.posts().is_empty())) {
                    let message = "a kernel's block takes positional parameters, with any defaults last. Write them so.";
                    let refused = Target::Refused(self.node(Kind::Refused(message.into()), &self.span(&other.location())));
                    return (Targets { list: vec![refused], rest: Some(0) }, Vec::new());
                }
                let (mut targets, mut defaults) = (self.targets(it.requireds(), rest, it.posts()), Vec::new());
                for optional in optionals.iter().filter_map(|it| it.as_optional_parameter_node()) {
                    defaults.push(self.expression(&optional.value()));
                    targets.list.push(self.target(name_of(optional.name()), 0, span));
                }
                (targets, defaults)
            },
            ..Default::default()
        )
    }

    fn targets(&mut self, first: NodeList, rest: Option<prism::Node>, last: NodeList) -> Targets {
        let place = rest.is_some().then(|| first.iter().count());
        Targets {
            list: first.iter().chain(rest).chain(last.iter()).map(|it| self.assignee(&it)).collect(),
            rest: place,
        }
    }

    fn assignee(&mut self, node: &prism::Node) -> Target {
        let span = self.span(&node.location());
        if self.depth >= DEEPEST {
            return Target::Refused(self.expression(node));
        }
        self.depth += 1;
        let target = which!(node,
            as_local_variable_target_node(it) => self.target(name_of(it.name()), it.depth(), &span),
            as_required_parameter_node(it) => match it.is_repeated_parameter() {
                true => Target::Ignored,
                false => self.target(name_of(it.name()), 0, &span),
            },
            as_rest_parameter_node(it) => it.name().map_or(Target::Ignored, |name| self.target(name_of(name), 0, &span)),
            as_splat_node(it) => it.expression().map_or(Target::Ignored, |inner| self.assignee(&inner)),
            as_implicit_rest_node(_) => Target::Ignored,
            as_multi_target_node(it) => Target::Many(self.targets(it.lefts(), it.rest(), it.rights())),
            as_index_target_node(it) => Target::Part(self.reader(Some(it.receiver()), "[]".into(), it.arguments()).into()),
            as_call_target_node(it) => {
                Target::Part(self.reader(Some(it.receiver()), name_of(it.name()).trim_end_matches('=').into(), None).into())
            },
            ..Target::Refused(self.expression(node))
        );
        self.depth -= 1;
        target
    }

    fn reader(&mut self, receiver: Option<prism::Node>, name: String, arguments: Option<ArgumentsNode>) -> Call {
        let receiver = receiver.map(|receiver| {
            let name = receiver.location().as_slice();
            match MODULES.iter().find(|module| module.as_bytes() == name.strip_prefix(b"::").unwrap_or(name)) {
                Some(module) => self.node(Kind::Module(module), &self.span(&receiver.location())),
                None => self.expression(&receiver),
            }
        });
        Call { receiver, name, arguments: self.arguments(arguments), block: None }
    }

    fn arguments(&mut self, arguments: Option<ArgumentsNode>) -> Vec<Node> {
        arguments.map(|list| self.all(list.arguments())).unwrap_or_default()
    }

    fn all(&mut self, nodes: NodeList) -> Vec<Node> {
        nodes.iter().map(|node| self.expression(&node)).collect()
    }

    fn or_nil(&mut self, node: Option<prism::Node>, span: &Span) -> Node {
        match node {
            Some(node) => self.expression(&node),
            None => self.node(Kind::Nil, span),
        }
    }

    fn statements(&mut self, statements: Option<StatementsNode>, span: &Span) -> Node {
        self.or_nil(statements.map(|list| list.as_node()), span)
    }

    fn pair(&mut self, left: prism::Node, right: prism::Node) -> Box<[Node; 2]> {
        [self.expression(&left), self.expression(&right)].into()
    }

    fn expression(&mut self, node: &prism::Node) -> Node {
        let span = self.span(&node.location());
        self.depth += 1;
        let kind = match self.depth > DEEPEST {
            true => Kind::Refused(format!("this is nested more than {DEEPEST} deep. Give its parts names.")),
            false => (self.literal(node, &span))
                .or_else(|| self.variable(node, &span))
                .or_else(|| self.control(node, &span))
                .or_else(|| self.message(node, &span))
                .unwrap_or_else(|| Kind::Refused(advice(node).into())),
        };
        self.depth -= 1;
        self.node(kind, &span)
    }

    fn literal(&mut self, node: &prism::Node, span: &Span) -> Option<Kind> {
        Some(which!(node,
            as_nil_node(_) => Kind::Nil,
            as_true_node(_) => Kind::Truth(true),
            as_false_node(_) => Kind::Truth(false),
            as_float_node(it) => Kind::Real(it.value()),
            as_integer_node(it) => match it.value().to_u32_digits() {
                (is_negative, digits) if digits.len() <= 3 => {
                    let size = digits.iter().rev().fold(0, |high, &digit| high << 32 | i128::from(digit));
                    Kind::Integer(if is_negative { -size } else { size })
                }
                _ => Kind::Refused("this Integer has more than 64 bits. Write it as a Float.".into()),
            },
            as_imaginary_node(it) => {
                let parts = vec![self.node(Kind::Integer(0), span), self.expression(&it.numeric())];
                self.call(None, "Complex", parts, span).kind
            },
            as_symbol_node(it) => Kind::Symbol(String::from_utf8_lossy(it.unescaped()).into()),
            as_string_node(it) => Kind::Characters(String::from_utf8_lossy(it.unescaped()).into()),
            as_interpolated_string_node(it) => Kind::Interpolation(self.all(it.parts())),
            as_embedded_statements_node(it) => self.statements(it.statements(), span).kind,
            as_array_node(it) => Kind::List(self.all(it.elements())),
            as_splat_node(it) => Kind::Splat(self.or_nil(it.expression(), span).into()),
            as_range_node(it) => {
                Kind::Range([self.or_nil(it.left(), span), self.or_nil(it.right(), span)].into(), it.is_exclude_end())
            },
            ..return None
        ))
    }

    fn variable(&mut self, node: &prism::Node, span: &Span) -> Option<Kind> {
        Some(which!(node,
            as_self_node(_) => self.is_library.then_some(Kind::Receiver)?,
            as_local_variable_read_node(it) => self.read(name_of(it.name()), it.depth()),
            as_it_local_variable_read_node(_) => {
                self.code.its.push(span.clone());
                self.read("it".into(), 0)
            },
            as_instance_variable_read_node(it) => self.outside(Outside::InstanceVariable(name_of(it.name()))),
            as_constant_read_node(_) => self.outside(Outside::Constant(path_of(node)?)),
            as_constant_path_node(_) => self.outside(Outside::Constant(path_of(node)?)),
            as_local_variable_write_node(it) => {
                let value = self.expression(&it.value());
                Kind::Assign(self.target(name_of(it.name()), it.depth(), span).into(), value.into())
            },
            as_local_variable_operator_write_node(it) => {
                self.updated((name_of(it.name()), it.depth()), &name_of(it.binary_operator()), &it.value(), span)
            },
            as_local_variable_and_write_node(it) => self.updated((name_of(it.name()), it.depth()), "&&", &it.value(), span),
            as_local_variable_or_write_node(it) => self.updated((name_of(it.name()), it.depth()), "||", &it.value(), span),
            as_multi_write_node(it) => {
                let targets = Target::Many(self.targets(it.lefts(), it.rest(), it.rights()));
                Kind::Assign(targets.into(), self.expression(&it.value()).into())
            },
            ..return None
        ))
    }

    fn updated(&mut self, (name, depth): (String, u32), operator: &str, value: &prism::Node, span: &Span) -> Kind {
        let old = self.read(name.clone(), depth);
        let (old, value, target) = (self.node(old, span), self.expression(value), self.target(name, depth, span));
        let new = match operator {
            "&&" => self.node(Kind::And([old, value].into()), span),
            "||" => self.node(Kind::Or([old, value].into()), span),
            _ => self.call(Some(old), operator, vec![value], span),
        };
        Kind::Assign(target.into(), new.into())
    }

    fn control(&mut self, node: &prism::Node, span: &Span) -> Option<Kind> {
        Some(which!(node,
            as_statements_node(it) => Kind::Sequence(self.all(it.body())),
            as_parentheses_node(it) => Kind::Sequence(vec![self.or_nil(it.body(), span)]),
            as_else_node(it) => self.statements(it.statements(), span).kind,
            as_begin_node(it) => {
                (it.rescue_clause().is_none() && it.ensure_clause().is_none()).then_some(())?;
                self.statements(it.statements(), span).kind
            },
            as_and_node(it) => Kind::And(self.pair(it.left(), it.right())),
            as_or_node(it) => Kind::Or(self.pair(it.left(), it.right())),
            as_if_node(it) => {
                let (condition, then) = (self.expression(&it.predicate()), self.statements(it.statements(), span));
                Kind::If([condition, then, self.or_nil(it.subsequent(), span)].into())
            },
            as_unless_node(it) => {
                let (condition, then) = (self.negated(&it.predicate()), self.statements(it.statements(), span));
                Kind::If([condition, then, self.or_nil(it.else_clause().map(|it| it.as_node()), span)].into())
            },
            as_while_node(it) => {
                let parts = [self.expression(&it.predicate()), self.statements(it.statements(), span)].into();
                Kind::While { parts, tests_first: !it.is_begin_modifier() }
            },
            as_until_node(it) => {
                let parts = [self.negated(&it.predicate()), self.statements(it.statements(), span)].into();
                Kind::While { parts, tests_first: !it.is_begin_modifier() }
            },
            as_for_node(it) => self.each_of(&it, span),
            as_case_node(it) => self.case(&it, span)?,
            as_next_node(it) => self.jump(Jump::Next, it.arguments(), span),
            as_break_node(it) => self.jump(Jump::Break, it.arguments(), span),
            as_return_node(it) => self.jump(Jump::Return, it.arguments(), span),
            as_yield_node(it) => self.is_library.then(|| Kind::Yield(self.arguments(it.arguments())))?,
            ..return None
        ))
    }

    fn negated(&mut self, node: &prism::Node) -> Node {
        let condition = self.expression(node);
        let span = condition.span.clone();
        self.call(Some(condition), "!", Vec::new(), &span)
    }

    fn jump(&mut self, jump: Jump, arguments: Option<ArgumentsNode>, span: &Span) -> Kind {
        let mut values = self.arguments(arguments);
        let value = match &values[..] {
            [] => self.node(Kind::Nil, span),
            [only] if !matches!(only.kind, Kind::Splat(_)) => values.remove(0),
            _ => self.node(Kind::List(values), span),
        };
        Kind::Jump(jump, value.into())
    }

    /// Its block has no variables of its own.
    fn each_of(&mut self, node: &prism::ForNode, span: &Span) -> Kind {
        let (mut call, first) = (self.reader(Some(node.collection()), "each".into(), None), self.code.mentions.len());
        let parameters = Targets { list: vec![self.assignee(&node.index())], rest: None };
        // They outlive the loop, so none may stand for its counter.
        self.code.mentions[first..].iter().for_each(|mention| self.code.variables[mention.variable].assignments += 1);
        let (id, body) = (self.new_id(), self.statements(node.statements(), span));
        call.block = Some(Passed::Block(Block { id, parameters, defaults: Vec::new(), body, assigns_outside: true }));
        Kind::Call(call.into())
    }

    fn case(&mut self, node: &prism::CaseNode, span: &Span) -> Option<Kind> {
        let (mut parts, mut subject, mut arms) = (Vec::new(), None, Vec::new());
        if let Some(value) = node.predicate() {
            let (value, variable) = (self.expression(&value), *subject.insert(self.declare("subject".into())));
            let target = self.assigned(variable);
            parts.push(self.node(Kind::Assign(target.into(), value.into()), span));
        }
        let mut patterns = 0;
        for arm in node.conditions().iter() {
            let arm = arm.as_when_node()?;
            let tests: Vec<_> = self.all(arm.conditions()).into_iter().map(|it| self.matching(it, subject)).collect();
            patterns += tests.len();
            if self.depth + patterns > DEEPEST {
                return Some(Kind::Refused(format!("a case has at most {DEEPEST} values. Look them up in an Array.")));
            }
            let test = tests.into_iter().reduce(|one, other| self.node(Kind::Or([one, other].into()), span))?;
            self.depth += patterns;
            arms.push((test, self.statements(arm.statements(), span)));
            self.depth -= patterns;
        }
        let last = self.or_nil(node.else_clause().map(|it| it.as_node()), span);
        parts.push(
            arms.into_iter().rfold(last, |rest, (test, body)| self.node(Kind::If([test, body, rest].into()), span)),
        );
        Some(Kind::Sequence(parts))
    }

    fn matching(&mut self, pattern: Node, subject: Option<usize>) -> Node {
        let Some(subject) = subject else { return pattern };
        let (span, read) = (pattern.span.clone(), Kind::Read(self.mention(subject)));
        let subject = vec![self.node(read, &span)];
        match pattern.kind {
            Kind::Splat(list) => self.call(Some(*list), "matches?", subject, &span),
            _ => self.call(Some(pattern), "===", subject, &span),
        }
    }

    fn message(&mut self, node: &prism::Node, span: &Span) -> Option<Kind> {
        let index = || "[]".to_owned();
        let (receiver, name, arguments, operator, value) = which!(node,
            as_call_node(it) => return Some(self.plain_call(&it, span)),
            as_index_operator_write_node(it) => (it.receiver(), index(), it.arguments(), name_of(it.binary_operator()), it.value()),
            as_index_and_write_node(it) => (it.receiver(), index(), it.arguments(), "&&".into(), it.value()),
            as_index_or_write_node(it) => (it.receiver(), index(), it.arguments(), "||".into(), it.value()),
            as_call_operator_write_node(it) => (it.receiver(), name_of(it.read_name()), None, name_of(it.binary_operator()), it.value()),
            ..return None
        );
        Some(Kind::Update(self.reader(receiver, name, arguments).into(), operator, self.expression(&value).into()))
    }

    fn plain_call(&mut self, node: &prism::CallNode, span: &Span) -> Kind {
        let mut call = self.reader(node.receiver(), name_of(node.name()), node.arguments());
        if node.is_attribute_write()
            && let Some(value) = call.arguments.pop()
        {
            call.name.pop();
            return Kind::Assign(Target::Part(call.into()).into(), value.into());
        }
        call.block = node.block().map(|block| {
            which!(block,
                as_block_node(it) => Passed::Block(self.block(it.locals(), it.parameters(), it.body(), &it.location())),
                as_block_argument_node(it) => Passed::Value(self.or_nil(it.expression(), span)),
                ..Passed::Value(self.expression(&block))
            )
        });
        Kind::Call(call.into())
    }
}

fn path_of(node: &prism::Node) -> Option<Vec<String>> {
    let (mut path, mut next) = (Vec::new(), node.as_constant_path_node());
    let mut first = node.as_constant_read_node();
    while let Some(part) = next {
        path.push(name_of(part.name()?));
        let parent = part.parent();
        path.extend(parent.is_none().then(|| "Object".into()));
        (next, first) =
            parent.as_ref().map_or((None, None), |it| (it.as_constant_path_node(), it.as_constant_read_node()));
        (parent.is_none() || next.is_some() || first.is_some()).then_some(())?;
    }
    path.extend(first.map(|first| name_of(first.name())));
    Some(path.into_iter().rev().collect())
}

fn advice(node: &prism::Node) -> &'static str {
    use prism::Node::*;
    match node {
        HashNode { .. } => "a kernel has no Hashes. Use a small Array, a case, or a buffer of an OpenCL.struct.",
        KeywordHashNode { .. } => "calls in a kernel take no keywords. Pass the values in their order.",
        RationalNode { .. } => "a kernel has no Rationals. Write a Float.",
        RegularExpressionNode { .. } | InterpolatedRegularExpressionNode { .. } | XStringNode { .. } => {
            "a kernel has no text. Work on its bytes, in a :uchar buffer."
        }
        LambdaNode { .. } | DefNode { .. } => {
            "a kernel cannot define a function. Make one outside, with OpenCL.function."
        }
        BeginNode { .. } | RescueModifierNode { .. } => {
            "a kernel cannot rescue or ensure. Test for the case first, or rescue around the wait."
        }
        CaseMatchNode { .. } | MatchPredicateNode { .. } | MatchRequiredNode { .. } => {
            "a kernel cannot match patterns. Use case with when, or multiple assignment."
        }
        SelfNode { .. } | GlobalVariableReadNode { .. } | ClassVariableReadNode { .. } | ConstantPathNode { .. } => {
            "a kernel cannot look this up. Put the value in a local variable outside the block."
        }
        InstanceVariableWriteNode { .. }
        | InstanceVariableOperatorWriteNode { .. }
        | InstanceVariableOrWriteNode { .. }
        | InstanceVariableTargetNode { .. }
        | GlobalVariableWriteNode { .. }
        | GlobalVariableOperatorWriteNode { .. }
        | ConstantWriteNode { .. } => "a kernel cannot assign to this. Use a local variable, or write to a buffer.",
        YieldNode { .. } | SuperNode { .. } | ForwardingSuperNode { .. } => {
            "a kernel cannot call back into Ruby. Make the code an OpenCL.function, and call that."
        }
        RedoNode { .. } | RetryNode { .. } | FlipFlopNode { .. } => {
            "a kernel cannot do this. Use a while loop and a variable."
        }
        _ => "a kernel cannot do this. Compute the value outside the block.",
    }
}
