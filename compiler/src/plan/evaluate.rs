//! Runs one operator at compile time.

use tinwork::{
    Program, kernels,
    schedule::{Cursor, Memory},
};

use super::{Buffers, Lowering};
use crate::{AlignedBytes, Graph, Options, Result, compile::assemble, graph::Constant, invalid, operators::Operator};

/// The results of `operator` for constant inputs, from the same plain kernels that would compute them on a device.
pub fn evaluate(operator: &dyn Operator, inputs: &[Option<Constant>]) -> Result<Vec<Constant>> {
    let (options, mut buffers) = (Options::plain(), Buffers::default());
    let routine = Lowering::routine(&options, &mut buffers, "constant", |plan| {
        let inputs: Vec<_> =
            inputs.iter().map(|input| input.as_ref().map(|input| plan.constant_tensor(input))).collect();
        Ok((Vec::new(), plan.apply(operator, &inputs.iter().map(Option::as_ref).collect::<Vec<_>>())?))
    })?;
    let types: Vec<_> = routine.outputs.iter().map(|output| output.ty.clone()).collect();
    let compiled = assemble(&Graph::default(), vec![routine], buffers, &options)?;

    let image = compiled.load(&kernels::ALL)?;
    let mut arena = AlignedBytes::zeroed(image.about().limits.arena as usize);
    let schedule = image.function(0).map(|function| function.schedule).unwrap_or_default();
    let memory = Memory::new(image.constants(), &mut [], &mut arena).map_err(|fault| invalid!("{fault}"))?;
    Cursor::new(schedule).finish(&image, &memory).map_err(|error| invalid!("{}", error.fault))?;
    let ports = (0..).map_while(|index| image.port(index));
    Ok(types.into_iter().zip(ports).map(|(ty, port)| Constant { ty, bytes: arena[port.range()].into() }).collect())
}
