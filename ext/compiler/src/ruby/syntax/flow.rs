//! Finds which assignments each read may see. Those that meet form a web, which needs one type; and a read that may
//! see none would give `nil`. Any block is taken to run any number of times.

use super::tree::{Block, Call, Code, Jump, Kind, Mention, Node, Passed, Target, Variable};

/// The source of a variable that has not been assigned.
const NOTHING: usize = 0;

/// Each variable's source: an assignment, or a meeting of several. `None` where no path leads.
type State = Option<Vec<usize>>;

#[derive(Default)]
struct Loop {
    nexts: Vec<State>,
    breaks: Vec<State>,
}

struct Flow<'a> {
    variables: &'a [Variable],
    mentions: &'a [Mention],
    /// For each source, those that meet in it.
    sources: Vec<Vec<usize>>,
    /// For each mention, its source, and whether it is a read.
    seen: Vec<(usize, bool)>,
    state: State,
    loops: Vec<Loop>,
}

pub(super) fn traced(mut code: Code) -> Code {
    let (variables, mentions) = (&code.variables[..], &code.mentions[..]);
    let seen = vec![(NOTHING, false); mentions.len()];
    let mut flow = Flow { variables, mentions, sources: vec![Vec::new()], seen, state: None, loops: Vec::new() };
    for block in &code.blocks {
        flow.state = Some(vec![NOTHING; variables.len()]);
        flow.block(block);
    }
    let Flow { sources, seen, .. } = flow;
    let mut webs: Vec<_> = (0..sources.len()).collect();
    let mut reach = vec![None; sources.len()];
    for &(source, _) in seen.iter().filter(|(_, is_read)| *is_read) {
        reach[source] = reach[source].or_else(|| Some(unite(source, &sources, &mut webs)));
    }
    for (mention, &(source, _)) in code.mentions.iter_mut().zip(&seen) {
        (mention.may_be_assigned, mention.may_be_unassigned) = reach[source].unwrap_or((true, false));
        mention.web = root(&mut webs, source);
    }
    code
}

fn root(webs: &mut [usize], mut source: usize) -> usize {
    while webs[source] != source {
        webs[source] = webs[webs[source]];
        source = webs[source];
    }
    source
}

/// Joins all that leads to a read. Says whether an assignment does, and whether the lack of one does.
fn unite(read: usize, sources: &[Vec<usize>], webs: &mut [usize]) -> (bool, bool) {
    let (mut reached, mut next) = (indexmap::IndexSet::from([read]), 0);
    while let Some(&source) = reached.get_index(next) {
        reached.extend(&sources[source]);
        next += 1;
    }
    let may_be_unassigned = reached.swap_remove(&NOTHING);
    for &source in &reached {
        let (own, other) = (root(webs, read), root(webs, source));
        webs[other] = own;
    }
    (reached.iter().any(|&source| sources[source].is_empty()), may_be_unassigned)
}

impl Flow<'_> {
    fn source(&mut self, from: Vec<usize>) -> usize {
        self.sources.push(from);
        self.sources.len() - 1
    }

    fn join(&mut self, other: State) {
        let (Some(mut own), Some(other)) = (self.state.clone(), other.as_ref()) else {
            self.state = self.state.take().or(other);
            return;
        };
        for (own, &other) in own.iter_mut().zip(other).filter(|(own, other)| **own != **other) {
            *own = self.source(vec![*own, other]);
        }
        self.state = Some(own);
    }

    fn all(&mut self, nodes: &[Node]) {
        nodes.iter().for_each(|node| self.node(node));
    }

    fn node(&mut self, node: &Node) {
        match &node.kind {
            Kind::Read(mention) => {
                let source = self.state.as_ref().map_or(NOTHING, |state| state[self.mentions[*mention].variable]);
                self.seen[*mention] = (source, true);
            }
            Kind::Assign(target, value) => {
                self.operands_of(target);
                self.node(value);
                self.assign(target);
            }
            Kind::Update(call, _, value) => {
                self.call(call);
                self.perhaps(value);
            }
            Kind::Interpolation(nodes) | Kind::List(nodes) | Kind::Sequence(nodes) | Kind::Yield(nodes) => {
                self.all(nodes)
            }
            Kind::Splat(inner) => self.node(inner),
            Kind::Range(ends, _) => self.all(&ends[..]),
            Kind::And(_) | Kind::Or(_) => {
                let otherwise = self.test(node);
                self.join(otherwise);
            }
            Kind::If(parts) => {
                let otherwise = self.test(&parts[0]);
                self.node(&parts[1]);
                let taken = std::mem::replace(&mut self.state, otherwise);
                self.node(&parts[2]);
                self.join(taken);
            }
            Kind::While { parts, tests_first } => self.repeat(|flow| {
                let early = tests_first.then(|| flow.test(&parts[0]));
                flow.node(&parts[1]);
                flow.take_nexts();
                early.unwrap_or_else(|| flow.test(&parts[0]))
            }),
            Kind::Call(call) => self.call(call),
            Kind::Jump(jump, value) => {
                self.node(value);
                match (self.state.take(), jump, self.loops.last_mut()) {
                    (state, Jump::Next, Some(innermost)) => innermost.nexts.push(state),
                    (state, Jump::Break, Some(innermost)) => innermost.breaks.push(state),
                    _ => {}
                }
            }
            _ => {}
        }
    }

    fn perhaps(&mut self, node: &Node) {
        let skipped = self.state.clone();
        self.node(node);
        self.join(skipped);
    }

    /// Goes on where the condition holds, and gives the state where it does not.
    fn test(&mut self, node: &Node) -> State {
        match &node.kind {
            Kind::Truth(true) => None,
            Kind::Truth(false) => self.state.take(),
            Kind::Sequence(nodes) if nodes.len() == 1 => self.test(&nodes[0]),
            Kind::And(both) => {
                let (early, late) = (self.test(&both[0]), self.test(&both[1]));
                let held = std::mem::replace(&mut self.state, late);
                self.join(early);
                std::mem::replace(&mut self.state, held)
            }
            Kind::Or(both) => {
                let otherwise = self.test(&both[0]);
                let (early, neither) = (std::mem::replace(&mut self.state, otherwise), self.test(&both[1]));
                self.join(early);
                neither
            }
            Kind::Call(call) if call.name == "!" && call.receiver.is_some() => {
                let otherwise = call.receiver.as_ref().and_then(|operand| self.test(operand));
                std::mem::replace(&mut self.state, otherwise)
            }
            _ => {
                self.node(node);
                self.state.clone()
            }
        }
    }

    fn call(&mut self, Call { receiver, name, arguments, block }: &Call) {
        self.all(receiver.as_slice());
        self.all(arguments);
        let is_own = |wanted: &[&str]| receiver.is_none() && wanted.contains(&name.as_str());
        match block {
            Some(Passed::Value(node)) => self.node(node),
            Some(Passed::Block(block)) => self.repeat(|flow| {
                let exit = flow.state.clone().filter(|_| !is_own(&["loop"]));
                flow.block(block);
                flow.take_nexts();
                exit
            }),
            None if is_own(&["raise", "fail"]) => self.state = None,
            None => {}
        }
    }

    fn block(&mut self, block: &Block) {
        for (source, variable) in self.state.iter_mut().flatten().zip(self.variables) {
            *source = if variable.scope == block.id { NOTHING } else { *source };
        }
        let (required, optional) = block.parameters.list.split_at(block.parameters.list.len() - block.defaults.len());
        required.iter().for_each(|parameter| self.assign(parameter));
        for (parameter, default) in optional.iter().zip(&block.defaults) {
            self.perhaps(default);
            self.assign(parameter);
        }
        self.node(&block.body);
    }

    fn take_nexts(&mut self) {
        let nexts = self.loops.last_mut().map(|innermost| std::mem::take(&mut innermost.nexts));
        nexts.into_iter().flatten().for_each(|state| self.join(state));
    }

    /// `pass` gives the state in which the loop ends of itself.
    fn repeat(&mut self, pass: impl FnOnce(&mut Self) -> State) {
        let Some(mut heads) = self.state.take() else { return };
        let changing: Vec<_> = (0..heads.len()).filter(|&it| self.variables[it].assignments > 1).collect();
        changing.iter().for_each(|&variable| heads[variable] = self.source(vec![heads[variable]]));
        self.state = Some(heads.clone());
        self.loops.push(Loop::default());
        let exit = pass(self);
        if let Some(ends) = std::mem::replace(&mut self.state, exit) {
            changing.iter().for_each(|&variable| self.sources[heads[variable]].push(ends[variable]));
        }
        self.loops.pop().into_iter().flat_map(|it| it.breaks).for_each(|state| self.join(state));
    }

    fn operands_of(&mut self, target: &Target) {
        match target {
            Target::Part(call) => self.call(call),
            Target::Many(targets) => targets.list.iter().for_each(|target| self.operands_of(target)),
            _ => {}
        }
    }

    fn assign(&mut self, target: &Target) {
        match target {
            Target::Variable(mention) => {
                let source = self.source(Vec::new());
                self.seen[*mention] = (source, false);
                self.state.iter_mut().for_each(|state| state[self.mentions[*mention].variable] = source);
            }
            Target::Many(targets) => targets.list.iter().for_each(|target| self.assign(target)),
            _ => {}
        }
    }
}
