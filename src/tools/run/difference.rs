//! An execution that a machine got wrong, with names in place of indices and addresses.

use crate::analysis::run::{Difference, InputValue, Origin, Path, Symptom};
use crate::interpreter::{ARENA, Code, Execution, Place, Symbols, Value, address_of};

/// An address is named after a pointer that lies within so many bytes of it.
const MAX_OFFSET: u64 = 1 << 20;

pub fn describe(
    code: &Code,
    symbols: &Symbols,
    function: usize,
    execution: &Execution,
    mut symptom: Symptom,
) -> Difference {
    let definition = |index: usize| {
        (&code.module.definitions[index], code.module.definitions[index].function.as_ref().expect("it was interpreted"))
    };
    let parameters = &definition(function).1.parameters;
    let argument = |parameter: usize, indices: &[u32]| {
        indices.iter().fold(format!("%{}", parameters[parameter].name), |name, index| format!("{name}.{index}"))
    };
    let pointers = execution.input.iter().filter_map(|(place, (field, datum))| match place {
        Place::Argument { parameter, .. } if field.is_pointer() && field.shape.lanes == 1 => {
            Some((argument(*parameter, &field.indices), address_of(&datum.lanes[0])))
        }
        _ => None,
    });
    let pointers: Vec<(String, u64)> = pointers.collect();
    let name_of = |address: u64| {
        // Buffers lie near each other, so an offset upwards is much the likelier.
        let distance = |start: u64| if start <= address { address - start } else { 16 * (start - address) };
        let nearest = pointers
            .iter()
            .filter(|(_, start)| distance(*start) < MAX_OFFSET)
            .min_by_key(|(_, start)| distance(*start));
        let (name, start) = match (code.object_at(address), nearest) {
            (Some((object, offset)), _) if object != ARENA => {
                (format!("@{}", symbols.names[(object - Symbols::FIRST) as usize]), address - offset)
            }
            (_, Some(pointer)) => pointer.clone(),
            _ => return format!("{address:#x}"),
        };
        if start == address {
            name
        } else {
            format!("{name} {} {}", if start < address { '+' } else { '-' }, start.abs_diff(address))
        }
    };
    if let Symptom::Memory { address, place, .. } = &mut symptom {
        *place = name_of(*address);
    }
    let input = execution.input.iter().map(|(place, (field, datum))| {
        let name = match *place {
            Place::Argument { parameter, .. } => argument(parameter, &field.indices),
            Place::Memory { object, offset, .. } => name_of(code.start_of(object) + offset),
        };
        let (is_memory, is_zero) =
            (matches!(place, Place::Memory { .. }), datum.lanes.iter().all(|lane| lane.bits.is_zero()));
        InputValue { name, is_memory, ty: field.ty.to_string(), value: field.plain(datum).to_string(), is_zero }
    });
    let path = |(&index, registers): (&usize, &Vec<Value>)| {
        let (definition, text) = definition(index);
        let skipped = text.blocks.iter().enumerate().filter(|(block, _)| !execution.blocks.contains(&(index, *block)));
        let results = text
            .blocks
            .iter()
            .flat_map(|block| &block.instructions)
            .filter_map(|it| Some((it.name.as_ref()?, &it.operation.result)));
        let named = text.parameters.iter().map(|it| (&it.name, &it.ty)).chain(results).zip(registers);
        let values = named
            .filter_map(|((name, ty), value)| Some((name.clone(), code.types.field(ty).ok()?.plain(value.first()?))));
        Path {
            function: definition.name.clone(),
            skipped_blocks: skipped.map(|(_, block)| block.name.clone()).collect(),
            values: values.collect(),
        }
    };
    Difference {
        function: definition(function).0.name.clone(),
        input: input.collect(),
        symptom,
        is_weaker: execution.has_asked_oracle,
        paths: execution.registers.iter().map(path).collect(),
        origin: Origin::Unknown,
        needed: Vec::new(),
        not_needed: Vec::new(),
    }
}
