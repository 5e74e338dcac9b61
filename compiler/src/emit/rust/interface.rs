//! The typed interface that firmware calls.

use std::collections::HashSet;

use tinwork::{engine::class_count, schedule::FlowKind, tensor::DType};

use super::quantization;
use crate::{Action, Compiled, CompiledFunction, CompiledPort, CompiledStep};

/// What a function's module and method cannot be called: Rust's keywords, and names that generated code uses.
const RESERVED: &str = "abstract as async await become box break const continue crate do dyn else enum extern false final \
    fn for gen if impl in let loop macro match mod move mut override priv pub ref return self static struct super trait \
    true try type typeof unsafe unsized use virtual where while yield \
    bool core f i len new next program reset run start str tinwork u usize function input";

/// The bytes in a module's `Arena`. It counts those that alignment adds, so that a larger arena can lend it.
fn arena_size(compiled: &Compiled) -> usize {
    compiled.ram().next_multiple_of(tinwork::schedule::ALIGNMENT)
}

pub(super) fn write(out: &mut String, compiled: &Compiled) {
    let (ram, mut first_port) = (arena_size(compiled), 0);
    emit!(
        out,
        "pub use program::Program;

        /// All the RAM that the model works in.
        pub type Arena = tinwork::linked::Arena<{ram}>;
        /// The bytes of each arena, if the engine runs the model.
        pub const ARENA_BYTES: usize = {};
        /// The bytes of each context, if the engine runs the model.
        pub const STATE_BYTES: usize = {};",
        (compiled.limits.arena as usize).next_multiple_of(tinwork::schedule::ALIGNMENT),
        compiled.limits.state
    );
    let mut taken = HashSet::new();
    let mut interfaces = Vec::new();
    for (index, function) in compiled.functions.iter().enumerate() {
        let name = identifier(&function.name).filter(|name| taken.insert(name.clone()));
        let name = name.unwrap_or_else(|| format!("function{index}"));
        interfaces.push(Interface { compiled, function, index, first_port, name });
        first_port += function.inputs.len() + function.outputs.len();
    }
    let Some((default, others)) = interfaces.split_first() else { return };
    default.items(out, "Model", &default.model_methods(others));
    for other in others {
        emit!(
            out,
            "\n/// The function {}.
            #[allow(clippy::module_inception)]
            pub mod {} {{
                use super::{{Arena, Program, program}};",
            quoted(&other.function.name),
            other.name
        );
        let fields = other.fields();
        other.items(out, "Function", &format!("pub(super) fn new(arena: &'a mut Arena) -> Self {{\nSelf {fields}\n}}"));
        emit!(out, "}}");
    }
}

/// The name in snake case, unless that could mean something else.
fn identifier(name: &str) -> Option<String> {
    let words = name.split(|letter: char| !letter.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    let name = words.collect::<Vec<_>>().join("_").to_ascii_lowercase();
    let stem = name.trim_end_matches(|letter: char| letter.is_ascii_digit());
    let is_free = !RESERVED.split_whitespace().any(|word| word == stem);
    (is_free && name.starts_with(|letter: char| letter.is_ascii_alphabetic())).then_some(name)
}

/// A model's text as a Markdown code span that nothing in it can end.
fn quoted(text: &str) -> String {
    format!("`{}`", format!("{text:?}").replace('`', "\\u{60}"))
}

/// Each port with the name of its accessor, which is numbered if there are several.
fn accessors<'a>(stem: &str, ports: &'a [CompiledPort]) -> impl Iterator<Item = (String, &'a CompiledPort)> {
    let name = move |index| if ports.len() == 1 { stem.into() } else { format!("{stem}{index}") };
    ports.iter().enumerate().map(move |(index, port)| (name(index), port))
}

fn array(port: &CompiledPort) -> String {
    let element = match port.ty.dtype.name() {
        "bool" => "u8".into(),
        name @ ("f16" | "bf16") => format!("tinwork::tensor::{name}"),
        name => name.into(),
    };
    format!("[{element}; {}]", port.ty.elements())
}

fn can_fail(step: &CompiledStep) -> bool {
    match &step.action {
        Action::Call { kernel, .. } => kernel.footprint().is_fallible() || !kernel.module().starts_with("tinwork::"),
        Action::Flow(flow) => flow.kind == FlowKind::Loop,
    }
}

/// The items for one function.
struct Interface<'a> {
    compiled: &'a Compiled,
    function: &'a CompiledFunction,
    index: usize,
    first_port: usize,
    /// Of its module and of the method that reaches it.
    name: String,
}

impl Interface<'_> {
    /// The position among the inputs of each optional one.
    fn optional(&self) -> Vec<usize> {
        (0..self.function.inputs.len()).filter(|input| self.function.inputs[*input].default.is_some()).collect()
    }

    /// The fields of a new handle.
    fn fields(&self) -> String {
        match self.optional().len() {
            0 => "{ arena }".into(),
            count => format!("{{ arena, given: [false; {count}] }}"),
        }
    }

    /// A statement that makes the optional inputs take their defaults again.
    fn forget(&self) -> &'static str {
        if self.optional().is_empty() { "" } else { "self.given.fill(false);\n" }
    }

    fn model_methods(&self, others: &[Self]) -> String {
        let (fields, forget) = (self.fields(), self.forget());
        let mut out = format!(
            "/// The model, in its initial state.
            pub fn new(arena: &'a mut Arena) -> Self {{
                let mut model = Self {fields};
                model.reset();
                model
            }}

            /// Returns the model to its initial state.
            pub fn reset(&mut self) {{
                {forget}_ = tinwork::linked::execute(&Program, self.arena, program::RESET);
            }}"
        );
        for Self { name, function, .. } in others {
            out += &format!(
                "\n\n/// The function {}. All functions share the state, and overwrite each other's inputs.
                #[allow(clippy::should_implement_trait, clippy::wrong_self_convention)]
                pub fn {name}(&mut self) -> {name}::Function<'_> {{
                    {forget}{name}::Function::new(self.arena)
                }}",
                quoted(&function.name)
            );
        }
        out
    }

    /// Writes the constants, the handle called `handle` with `methods` at its start, and the outputs.
    fn items(&self, out: &mut String, handle: &str, methods: &str) {
        self.constants(out);
        let given = match self.optional().len() {
            0 => String::new(),
            count => format!("\n/// Which optional inputs hold a value for the next run.\ngiven: [bool; {count}],"),
        };
        emit!(
            out,
            "\n/// Runs the function {} in an arena.
            pub struct {handle}<'a> {{
                arena: &'a mut Arena,{given}
            }}

            impl<'a> {handle}<'a> {{
                {methods}",
            quoted(&self.function.name)
        );
        self.inputs(out);
        self.runs(out);
        emit!(out, "}}");
        self.outputs(out);
    }

    fn constants(&self, out: &mut String) {
        for (name, port) in accessors("input", &self.function.inputs).chain(accessors("output", &self.function.outputs))
        {
            let (upper, shape) = (name.to_uppercase(), &port.ty.shape);
            emit!(out, "\n/// The shape of `{name}`.\npub const {upper}_SHAPE: [usize; {}] = {shape:?};", shape.len());
            if let Some(value) = port.ty.per_tensor().map(quantization) {
                emit!(
                    out,
                    "/// What the integers of `{name}` stand for.
                    #[allow(clippy::approx_constant)]
                    pub const {upper}_QUANTIZATION: tinwork::tensor::Quantization = tinwork::tensor::{value};"
                );
            }
        }
        if let Some((_, port)) = self.classes() {
            emit!(
                out,
                "\n/// The name of each class, if the model has labels.
                #[allow(clippy::octal_escapes)]
                pub const LABELS: &[&str] = &{:?};",
                port.labels
            );
        }
    }

    fn inputs(&self, out: &mut String) {
        let optional = self.optional();
        for (input, (name, port)) in accessors("input", &self.function.inputs).enumerate() {
            emit!(out, "\n/// The input {}: `{}`.", quoted(&port.name), port.ty);
            let flag = optional.iter().position(|optional| *optional == input);
            if flag.is_some() {
                emit!(out, "///\n/// It is optional: before each run it starts as its default.");
            }
            emit!(out, "pub fn {name}(&mut self) -> &mut {} {{", array(port));
            if let Some(flag) = flag {
                emit!(
                    out,
                    "if !core::mem::replace(&mut self.given[{flag}], true) {{
                        tinwork::linked::fill_default(&Program, self.arena.bytes_mut(), {});
                    }}",
                    self.first_port + input
                );
            }
            emit!(out, "self.arena.at_mut::<_, {}>()\n}}", port.operand.offset());
        }
    }

    fn runs(&self, out: &mut String) {
        let optional = accessors("input", &self.function.inputs).filter(|(_, port)| port.default.is_some());
        let defaults = optional.map(|(name, _)| format!("self.{name}();\n")).collect::<String>() + self.forget();
        let (schedule, steps) = (format!("program::FUNCTIONS[{}].schedule", self.index), self.function.schedule);
        let execute = format!("tinwork::linked::execute(&Program, self.arena, {schedule})");
        let fallible = "Result<Outputs<'_>, tinwork::schedule::RunError>";
        let can_fail = self.compiled.steps[steps.start as usize..steps.end as usize].iter().any(can_fail);
        let (note, result, body) = match (can_fail, self.compiled.limits.state) {
            (false, _) => (
                "",
                "Outputs<'_>",
                format!("{defaults}// No input can make these steps fail.\n_ = {execute};\nOutputs(self.arena)"),
            ),
            (true, 0) => ("", fallible, format!("{defaults}{execute}?;\nOk(Outputs(self.arena))")),
            (true, _) => (" A run that fails resets the state.", fallible, "self.start().finish()".into()),
        };
        emit!(
            out,
            "\n/// Runs the function. This overwrites the inputs, so write them all before each run.{note}
            pub fn run(&mut self) -> {result} {{
                {body}
            }}

            /// Starts a run that can be advanced step by step, traced, awaited or cancelled.
            pub fn start(&mut self) -> tinwork::linked::Run<'_, Program, {}, Outputs<'_>> {{
                {defaults}tinwork::linked::Run::new(Program, self.arena, {schedule}, Outputs)
            }}",
            arena_size(self.compiled)
        );
    }

    /// The final output with its accessor, if it is a vector of classes.
    fn classes(&self) -> Option<(String, &CompiledPort)> {
        let last = accessors("output", &self.function.outputs).last();
        last.filter(|(_, port)| class_count(port.ty.dtype, &port.ty.shape).is_some())
    }

    fn outputs(&self, out: &mut String) {
        emit!(out, "\n/// The results of a run.\n#[derive(Clone, Copy)]");
        if self.function.outputs.is_empty() {
            return emit!(out, "pub struct Outputs<'a>(#[allow(dead_code)] &'a Arena);");
        }
        let accessor = |(name, port): (String, &CompiledPort)| {
            let (label, ty, array, offset) = (quoted(&port.name), &port.ty, array(port), port.operand.offset());
            format!(
                "/// The output {label}: `{ty}`.
                pub fn {name}(self) -> &'a {array} {{
                    self.0.at::<_, {offset}>()
                }}"
            )
        };
        let methods = accessors("output", &self.function.outputs).map(accessor).chain(self.classes().map(top));
        emit!(out, "pub struct Outputs<'a>(&'a Arena);\n\nimpl<'a> Outputs<'a> {{");
        emit!(out, "{}\n}}", methods.collect::<Vec<_>>().join("\n\n"));
    }
}

fn top((name, port): (String, &CompiledPort)) -> String {
    let quantization = format!("{}_QUANTIZATION", name.to_uppercase());
    let real = match (port.ty.dtype, port.ty.per_tensor()) {
        (DType::F32, _) => "|score| score".into(),
        (DType::F16 | DType::BF16, _) => "f32::from".into(),
        (DType::I8 | DType::U8 | DType::I16, Some(_)) => format!("|score| {quantization}.dequantize(score.into())"),
        (_, Some(_)) => format!("|score| {quantization}.scale * (score as f32 - {quantization}.zero_point as f32)"),
        (_, None) => "|score| score as f32".into(),
    };
    format!(
        "/// The `K` most probable classes, as in `let [best] = outputs.top();`. Ties go to the lowest index.
        pub fn top<const K: usize>(self) -> [tinwork::engine::Class<'static>; K] {{
            tinwork::engine::top_classes(self.{name}(), LABELS, {real})
        }}"
    )
}
