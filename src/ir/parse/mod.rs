//! The parser. It cuts the file into top-level statements first, so that an error in a function stays in that function.

mod function;
mod instruction;
mod tokens;
mod typing;
mod values;

use rustc_hash::FxHashMap;

use self::tokens::{Cursor, Kind, Token};
use super::model::Scope;
use super::{Attributes, Definition, Error, Module, Operand, Type, Value, Variable};

pub fn module(source: &str) -> Result<Module, Error> {
    let tokens = tokens::lex(source);
    let mut starts: Vec<usize> = (0..tokens.len()).filter(|&at| starts_statement(&tokens[at..])).collect();
    let mut module = Module { source: source.into(), ..Module::default() };
    if !tokens.is_empty() && starts.first() != Some(&0) {
        return Err(Cursor::new(source, &tokens, &module.types).expected("LLVM IR, such as `define` or `target`"));
    }
    starts.push(tokens.len());
    let statements = || starts.windows(2).map(|pair| &tokens[pair[0]..pair[1]]);
    let mut groups = FxHashMap::default();
    for statement in statements() {
        declare(source, statement, &mut module, &mut groups)?;
    }
    for statement in statements() {
        let (first, cursor) = (statement[0], &mut Cursor::new(source, statement, &module.types));
        let symbol = statement.iter().find(|token| token.kind == Kind::Global);
        let (global, span) =
            (symbol.map(Token::name).unwrap_or_default(), first.start..statement[statement.len() - 1].end());
        match first.text {
            "define" => {
                let (name, function) =
                    (symbol.map(Token::unquoted).unwrap_or_default(), function::definition(cursor, &groups));
                module.definitions.push(Definition { name, global, line: first.line, span, function });
            }
            "declare" => {
                let attributes = module.declarations.entry(global).or_default();
                statement
                    .iter()
                    .filter_map(|token| groups.get(token.text))
                    .for_each(|group| function::inherit(attributes, group));
            }
            "module" => module.assembly.push(span),
            _ if first.kind == Kind::Global => module.variables.extend(variable(cursor)),
            _ => {}
        }
    }
    Ok(module)
}

/// A type that an attribute such as `byval` names.
pub fn type_in(module: &Module, text: &str) -> Option<Type> {
    Cursor::new(text, &tokens::lex(text), &module.types).ty().ok()
}

fn variable(cursor: &mut Cursor) -> Option<Variable> {
    let (name, mut is_declared) = (cursor.take().name(), false);
    while !cursor.eat("global") && !cursor.eat("constant") {
        is_declared |= matches!(cursor.peek().text, "external" | "extern_weak");
        cursor.skip().ok()?;
    }
    let ty = cursor.ty().ok()?;
    let initializer = if is_declared { None } else { Some(cursor.operand(ty.clone()).ok()?) };
    while !cursor.eat("align") && cursor.skip().is_ok() {}
    Some(Variable { name, ty, initializer, align: cursor.number().ok() })
}

fn starts_statement(tokens: &[Token]) -> bool {
    let text = |at: usize| tokens.get(at).map_or("", |token| token.text);
    match tokens[0].kind {
        Kind::Word => matches!(
            (text(0), text(1)),
            ("define" | "declare" | "attributes" | "source_filename", _)
                | ("target", "triple" | "datalayout")
                | ("module", "asm")
        ),
        Kind::Global | Kind::Metadata | Kind::Sigil => text(1) == "=",
        Kind::Local => text(1) == "=" && text(2) == "type",
        _ => false,
    }
}

/// Notes what functions may refer to.
fn declare<'a>(
    source: &str,
    statement: &[Token<'a>],
    module: &mut Module,
    groups: &mut FxHashMap<&'a str, Attributes>,
) -> Result<(), Error> {
    let cursor = &mut Cursor::new(source, statement, &module.types);
    let first = cursor.take();
    match (first.kind, first.text) {
        (_, "target") => {
            let field = if cursor.take().text == "triple" { &mut module.triple } else { &mut module.data_layout };
            cursor.expect("=")?;
            *field = cursor.expect_kind(Kind::String, "a string")?.unquoted();
        }
        (_, "attributes") => {
            cursor.expect_kind(Kind::Hash, "a group such as #0")?;
            cursor.expect("=")?;
            cursor.expect("{")?;
            let mut attributes = Attributes::default();
            while !cursor.eat("}") {
                cursor.attribute(&mut attributes)?;
            }
            groups.insert(statement[1].text, attributes);
        }
        (_, "define" | "declare") => {
            if let Some(name) = statement.iter().find(|token| token.kind == Kind::Global) {
                module.globals.insert(name.name(), Attributes::default());
            }
        }
        (Kind::Global, _) => {
            let mut keywords = Attributes::default();
            statement[2..].iter().take_while(|token| token.kind == Kind::Word).for_each(|word| keywords.add(word.text));
            module.globals.insert(first.name(), keywords);
        }
        (Kind::Local, _) => {
            cursor.expect("=")?;
            cursor.expect("type")?;
            let ty = if cursor.eat("opaque") { Type::Other("opaque".into()) } else { cursor.ty()? };
            module.types.insert(first.name(), ty);
        }
        (Kind::Metadata, name) => {
            if let (Ok(number), Some(scope)) = (name[1..].parse(), scope(statement)) {
                module.scopes.insert(number, scope);
            } else if let (Ok(number), Some(list)) = (name[1..].parse(), integer_list(cursor)) {
                module.integer_lists.insert(number, list);
            }
        }
        _ => {}
    }
    Ok(())
}

fn integer_list(cursor: &mut Cursor) -> Option<Vec<i128>> {
    ["=", "!", "{"].into_iter().all(|text| cursor.eat(text)).then_some(())?;
    let integer = |item: Operand| if let Value::Int(number) = item.value { Some(number) } else { None };
    cursor.list("}", Cursor::typed).ok()?.into_iter().map(integer).collect()
}

fn scope(statement: &[Token]) -> Option<Scope> {
    const KINDS: [&str; 5] = ["!DILocation", "!DIFile", "!DISubprogram", "!DILexicalBlock", "!DILexicalBlockFile"];
    statement.iter().take(4).find(|token| KINDS.contains(&token.text))?;
    let mut scope = Scope::default();
    for pair in statement.windows(2) {
        let number = || pair[1].text.trim_start_matches('!').parse().ok();
        match pair[0].text {
            "line:" => scope.line = number()?,
            "column:" => scope.column = number()?,
            "scope:" => scope.parent = number(),
            "file:" => scope.file = number(),
            "inlinedAt:" => scope.inlined_at = number(),
            "filename:" => scope.filename = pair[1].unquoted(),
            _ => {}
        }
    }
    Some(scope)
}
