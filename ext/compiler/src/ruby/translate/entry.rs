//! A signature's items as parameters and values, and the passes over the block that is given them.

use std::slice::Iter;
use std::sync::LazyLock;

use super::kinds::Kind;
use super::sites::{constant, fault_variable};
use super::slots::fits_int;
use super::state::{
    Doubts, Findings, Flow, Function, Here, Label, Origin, Pass, Purpose, Request, Root, Site, Stop, Translator, Want,
};
use super::texts::PAGE;
use super::value::{Fixed, Group, Memory, NIL, Owner, Part, Scope, Value};
use crate::faults::{Fault, Template};
use crate::ir::{Declaration, Expr, Extent, Procedure, Space, Statement, Variable};
use crate::operations::Op;
use crate::proof::Proof;
use crate::proof::steps::Input;
use crate::ruby::passes::shields::shield;
use crate::ruby::passes::{proof, uniformity};
use crate::ruby::signature::{Element, Image, Item};
use crate::ruby::syntax::{Code, Refusal, Text};
use crate::types::Type;

const MOST_PASSES: usize = 200;
const SLOT: &str = "orb_slot";

static LIBRARY: LazyLock<Result<Code, Box<Refusal>>> = LazyLock::new(|| {
    let lines = [
        include_str!("../library/numbers.rb"),
        include_str!("../library/maths.rb"),
        include_str!("../library/complexes.rb"),
        include_str!("../library/sequences.rb"),
        include_str!("../library/lists.rb"),
    ]
    .concat();
    Code::of_modules(Text { file: "library".into(), first_line: 1, block: 0..lines.len(), lines, ..Text::default() })
});

pub struct Translation {
    /// The last is the entry.
    pub procedures: Vec<Procedure>,
    pub tables: Vec<Declaration>,
    /// For each of the entry's parameters that has one.
    pub leaves: Vec<usize>,
    pub result: Option<Type>,
    pub faults: Vec<Fault>,
    pub templates: Vec<Template>,
    pub sites: Vec<Site>,
    /// The leaves that are sides of memory.
    pub sides: Vec<usize>,
    /// Only a study has them: the one for each launch, and that of the arithmetic.
    pub proofs: Option<[Proof; 2]>,
}

/// Without doubts, it is a study.
pub fn translate(
    request: &Request,
    findings: &mut Findings,
    doubts: Option<&Doubts>,
) -> Result<Translation, Box<Refusal>> {
    let library = LIBRARY.as_ref().map_err(|refusal| refusal.clone())?;
    let (code, real) = match request.signature.first() {
        Some(Item::Function(code, real)) => (&*code.0, real.unwrap_or(request.target.real())),
        _ => (library, Type::Float),
    };
    for passes in 0.. {
        let scope = Scope {
            code,
            function: Some(0),
            block: 0,
            frame: usize::MAX,
            parent: None,
            exits: [None; 3],
            receiver: None,
            given: None,
            blame: None,
        };
        let here = Here { scope: scope.into(), span: code.text.block.clone(), node: 0 };
        let mut translator =
            Translator { request, library, doubts, findings: &mut *findings, pass: Pass::default(), here, real };
        match translator.entry() {
            _ if translator.pass.has_widened && passes < MOST_PASSES => {}
            _ if translator.pass.has_widened => break,
            Ok(translation) => return Ok(translation),
            Err(Stop::Refused(refusal)) => return Err(refusal),
            Err(Stop::Left) => break,
        }
    }
    Err(code
        .text
        .refusal(&code.text.block, "the types of this block do not settle. Start its variables with a cast.")
        .into())
}

/// The items that are left, and the number of the next leaf.
struct Items<'a>(Iter<'a, Item>, usize);

impl<'a> Translator<'a> {
    fn entry(&mut self) -> Flow<Translation> {
        let (request, code) = (self.request, self.here.scope.code);
        let (mut items, is_kernel) = (Items(request.signature.iter(), 0), request.purpose == Purpose::Kernel);
        self.pass.body.is_kernel = is_kernel;
        // The arguments come last, and should have the first pick of names.
        let reserved: Vec<_> = code.parameter_names().flatten().map(|name| self.shared_name(name)).collect();
        self.given(&mut items, &request.name)?;
        reserved.iter().for_each(|name| _ = self.pass.shared_names.remove(name));
        let (mut names, mut arguments) = (code.parameter_names(), Vec::new());
        while items.0.len() > 0 {
            arguments.push(self.given(&mut items, names.next().flatten().unwrap_or("part"))?);
        }
        let name = self.shared_name(&request.name);
        if let Some(complaint) =
            code.complaint_about(arguments.len()).filter(|_| arguments.len() < code.blocks[0].parameters.list.len())
        {
            return self.refuse(format!("{complaint}."));
        }
        if is_kernel {
            let page = Variable { name: PAGE.into(), ty: Type::Uint.into() };
            let page = Declaration { space: Space::Global, extent: Extent::Pointer { writes: true }, ..(&page).into() };
            let slot = Variable { name: SLOT.into(), ty: Type::Uint.into() };
            self.pass.parameters.extend([page, (&slot).into()].map(|declaration| (usize::MAX, declaration)));
        }
        let key = self.key(Label::Function(0, Vec::new(), Want::Place));
        let result = self.procedure(0, key, arguments, if is_kernel { Want::Nothing } else { Want::Value })?;
        if !is_kernel && result.is_none() {
            return self.refuse("this block always raises, so its array has no type.");
        }
        self.finish(self.at_file_scope(name), Vec::new(), result.as_ref());
        self.translation(result.and_then(|result| result.sort()).map(|sort| sort.kind.ty(self.real)))
    }

    fn translation(&mut self, result: Option<Type>) -> Flow<Translation> {
        let mut procedures = std::mem::take(&mut self.pass.procedures);
        for parameter in procedures.iter_mut().flat_map(|procedure| &mut procedure.parameters) {
            let root =
                self.pass.roots.iter().find(|(_, it)| it.origin == Origin::Argument && it.declaration == *parameter);
            let Some((writes, root)) = root.map(|(key, root)| (self.pass.written.contains(key), root)) else {
                continue;
            };
            match &root.image {
                Some(image) => {
                    parameter.type_name =
                        Some(format!("{}_only {}", if writes { "write" } else { "read" }, image.type_name).into())
                }
                None if parameter.extent != Extent::One => parameter.extent = Extent::Pointer { writes },
                None => {}
            }
        }
        let arrays = self.pass.roots.values().map(|root| &root.declaration).filter(|it| it.space == Space::Private);
        let arrays = arrays.map(|array| array.variable.name.clone()).collect();
        let divided = self.findings.has_barrier.then(|| uniformity::divided_barrier(&procedures, &arrays)).flatten();
        if let Some(refusal) =
            divided.and_then(|label| self.pass.barriers.remove(&label)).or(self.pass.misplaced.take())
        {
            return Err(Stop::Refused(refusal.into()));
        }
        if !self.is_study() {
            shield(&mut procedures, self.request.purpose == Purpose::Kernel, &self.request.target);
        }
        let (pass, outlives_faults) = (&mut self.pass, self.findings.has_barrier);
        let leaf_of = |own: &Declaration| {
            pass.parameters.iter().find(|it| it.1.variable.name == own.variable.name).map(|it| it.0)
        };
        let leaves = procedures.last().into_iter().flat_map(|entry| &entry.parameters).filter_map(leaf_of);
        let is_arithmetic: Vec<_> = pass.sites.iter().map(|&site| site == Site::Arithmetic).collect();
        let is_proved = self.doubts.is_none() && !pass.has_widened;
        Ok(Translation {
            leaves: leaves.filter(|leaf| *leaf != usize::MAX).collect(),
            proofs: is_proved.then(|| proof::prepare(&procedures, &pass.inputs, &is_arithmetic, outlives_faults)),
            procedures,
            tables: pass.tables.drain(..).map(|table| table.1).collect(),
            result,
            faults: std::mem::take(&mut pass.faults),
            templates: std::mem::take(&mut pass.templates),
            sites: std::mem::take(&mut pass.sites),
            sides: std::mem::take(&mut pass.sides),
        })
    }

    /// What the entry gives back, as its purpose needs it.
    pub fn as_result(&mut self, value: Value<'a>) -> Flow<Value<'a>> {
        match self.request.purpose {
            Purpose::Kernel => Ok(value),
            _ if value.sort().is_none() => self.refuse(format!(
                "an array's element is a number, true or false; and this block gives {}.",
                self.describe(&value)
            )),
            Purpose::Element(None) => Ok(value),
            Purpose::Element(Some(ty)) | Purpose::Fold(ty) => {
                Ok(Value::number(self.stored(&value, ty)?.cast(ty), Kind::Typed(ty)))
            }
        }
    }

    /// A kernel that may fail reports that at its end. One that only prints has the same parameters.
    pub fn end_kernel(&mut self) {
        if !self.pass.body.is_kernel || self.is_study() || (!self.pass.body.may_fail && self.pass.templates.is_empty())
        {
            return;
        }
        let fault = fault_variable();
        let [page, slot] =
            [PAGE, SLOT].map(|name| Expr::Variable(Variable { name: name.into(), ty: Type::Uint.into() }));
        let report = Statement::Evaluate(Expr::built_in("orb_report", &[page, slot, (&fault).into()], Type::Int));
        let has_failed = self.has_failed();
        self.emit(Statement::when(has_failed, vec![report]));
        self.pass.body.block.insert(0, Statement::Let(fault, 0.into()));
    }

    fn parameter(
        &mut self,
        items: &mut Items,
        name: &str,
        declare: impl FnOnce(Variable) -> Declaration,
    ) -> Declaration {
        let declaration = declare(Variable { name: self.shared_name(name), ty: Type::Uchar.into() });
        self.pass.parameters.push((items.1, declaration.clone()));
        items.1 += 1;
        declaration
    }

    fn number(&mut self, items: &mut Items, name: &str, ty: Type) -> Expr {
        let input = Input::Argument(items.1 as u32, proof::integer(ty));
        let variable = self.parameter(items, name, |it| (&Variable { ty: ty.into(), ..it }).into()).variable;
        self.pass.inputs.push((variable.clone(), input));
        Expr::Variable(variable)
    }

    fn given(&mut self, items: &mut Items<'a>, name: &str) -> Flow<Value<'a>> {
        let (Some(item), leaf) = (items.0.next(), items.1) else { return Ok(NIL) };
        Ok(match item {
            Item::Integer(ty) => {
                let kind = [Kind::Given, Kind::Counted].into_iter().find(|kind| kind.ty(self.real) == *ty);
                Value::number(self.number(items, name, *ty), kind.unwrap_or(Kind::Typed(*ty)))
            }
            Item::Real => {
                let is_double = self.findings.doubles.contains(&leaf);
                let number = self.number(items, name, if is_double { Type::Double } else { Type::Float });
                self.pass.floats.extend(number.variables().map(|variable| (variable.name.clone(), leaf)));
                Value::number(number, Kind::Loose)
            }
            Item::Position(axis) => {
                let (site, fits) = self.new_site(Site::Arithmetic);
                let position = self.number(items, name, if fits { Type::Int } else { Type::Long });
                self.pass.inputs.last_mut().into_iter().for_each(|input| input.1 = Input::GlobalId(*axis));
                self.discard(&Value::truth(self.marked(site, fits_int(), position.clone())));
                Value::number(position, Kind::Counted)
            }
            Item::Element(ty) => {
                let element = self.number(items, name, ty.storage());
                self.pass.inputs.pop();
                Value::number(element.cast(*ty), Kind::Typed(*ty))
            }
            Item::Typed(Element::Number(ty)) => {
                Value::number(self.number(items, name, self.supported(*ty)?.storage()).cast(*ty), Kind::Typed(*ty))
            }
            Item::Typed(element) => {
                let variable = self.parameter(items, name, |variable| declared(variable, element)).variable;
                let part = Part {
                    place: Expr::Variable(variable),
                    element: element.clone(),
                    root: None,
                    home: None,
                    is_doubtful: false,
                };
                self.settled(Value::Part(part.into()))?
            }
            Item::Sampler => {
                let declaration = self
                    .parameter(items, name, |it| Declaration { type_name: Some("sampler_t".into()), ..(&it).into() });
                Value::Fixed(Fixed::Sampler(self.add_root(
                    items,
                    (name, declaration),
                    Element::Number(Type::Int),
                    0,
                    None,
                )))
            }
            Item::Memory { space, element, rank } => {
                let pointer = |it| Declaration {
                    space: *space,
                    extent: Extent::Pointer { writes: true },
                    ..declared(it, element)
                };
                let declaration = self.parameter(items, name, pointer);
                Value::Memory(Memory {
                    root: self.add_root(items, (name, declaration), element.clone(), *rank, None),
                    depth: 0,
                    offset: None,
                })
            }
            Item::Image(image) => {
                let declaration = self.parameter(items, name, |variable| (&variable).into());
                let element = Element::Vector(image.channel, 4);
                Value::Fixed(Fixed::Image(self.add_root(
                    items,
                    (name, declaration),
                    element,
                    image.axes,
                    Some(image.clone()),
                )))
            }
            Item::KnownInteger(value) => Value::Integer(*value),
            Item::KnownReal(bits) => Value::Real(f64::from_bits(*bits)),
            Item::KnownTruth(truth) => Value::Truth(*truth),
            Item::Nil => NIL,
            Item::Symbol(name) => Value::Fixed(Fixed::Symbol(name.clone())),
            Item::Class(name) => Value::Fixed(Fixed::Class(name.clone())),
            Item::Unusable(why) => Value::Fixed(Fixed::Unusable(why.clone())),
            Item::SameFunction(function) => Value::Fixed(Fixed::Function(*function)),
            Item::Group(form, count) => {
                let all = (0..*count)
                    .map(|at| self.given(items, &form.item_name(name, at)))
                    .collect::<Flow<std::rc::Rc<[_]>>>()?;
                let unusable = all.iter().find(|item| matches!(item, Value::Fixed(Fixed::Unusable(_)))).cloned();
                unusable.unwrap_or(Value::Group(Group { form: *form, items: all, owner: Owner::Others }))
            }
            Item::Function(code, real) => {
                let (code, function) = (&*code.0, self.pass.functions.len());
                let real = real.map(|real| self.supported(real)).transpose()?;
                let name = name.rsplit("::").next().unwrap_or(name).to_lowercase();
                self.pass.functions.push(Function { code, name, real, outside: Vec::new() });
                self.pass.functions[function].outside =
                    code.outside.iter().map(|it| self.given(items, &it.name())).collect::<Flow<_>>()?;
                Value::Fixed(Fixed::Function(function))
            }
        })
    }

    /// Its sides and its offsets are `int`s, if it has few enough elements.
    fn add_root(
        &mut self,
        items: &mut Items,
        (name, declaration): (&str, Declaration),
        element: Element,
        rank: usize,
        image: Option<Image>,
    ) -> usize {
        let (key, (site, fits)) = (self.key(Label::Leaf(items.1)), self.new_site(Site::Fitting));
        let index = if fits { Type::Int } else { Type::Long };
        let side_name = |axis: usize| match (rank, &image) {
            (_, Some(_)) => format!("{name}_{}", ["width", "height", "depth"][axis]),
            (1, _) => format!("{name}_size"),
            (2, _) => format!("{name}_{}", ["rows", "columns"][axis]),
            _ => format!("{name}_side{axis}"),
        };
        self.pass.sides.extend(items.1..items.1 + rank);
        let sides: Vec<_> = (0..rank).map(|axis| self.number(items, &side_name(axis), index)).collect();
        let count = match &sides[..] {
            [only] => only.clone(),
            _ => {
                sides.iter().fold(constant(index, 1), |count, side| count * side.with(Op::Maximum, &constant(index, 1)))
            }
        };
        self.discard(&Value::truth(self.marked(site, fits_int(), count)));
        let sides = sides.into_iter().map(|side| Value::number(side, Kind::Counted)).collect();
        let root =
            Root { name: name.into(), declaration, origin: Origin::Argument, element, sort: None, sides, index, image };
        self.pass.roots.insert(key, root.into());
        key
    }
}

fn declared(variable: Variable, element: &Element) -> Declaration {
    let type_name = match element {
        Element::Record(record) => Some(record.name.as_str().into()),
        Element::Unsupported(_) => Some("void".into()),
        _ => None,
    };
    Declaration { type_name, ..(&Variable { ty: element.ty(), ..variable }).into() }
}
