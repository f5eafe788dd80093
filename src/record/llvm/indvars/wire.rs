//! The plugin's records. The numbers follow `Tag` in `../probe/channel.h` and `IRTag` in `probe/function_text.h`.

use crate::record::llvm::wire::Fields;
use crate::trace::{Function, Moment};

pub enum Record {
    Failure(String),
    SkippedFunction(String),
    /// A call stack, innermost first. They count from 0.
    Stack(Vec<u64>),
    /// It follows its first `FunctionText`. Nothing more comes of one that is `optnone`.
    Function {
        function: Box<Function>,
        is_optnone: bool,
    },
    FunctionEnd,
    FunctionText(TextUpdate),
    /// IndVarSimplify starts on these blocks, of which the first is the header.
    Loop {
        is_simple: bool,
        blocks: Vec<u64>,
    },
    PassEnd(String),
    /// It follows a `FunctionText` from before the replacement.
    Replacing(Replacing),
    /// It follows one from after it.
    Replaced,
    /// It follows one without the instruction.
    Deleted {
        stack: usize,
        key: u64,
    },
    /// `None` if the analysis crashed or took too long.
    Evolutions(Moment, Option<Vec<(u64, String)>>),
}

pub struct Replacing {
    pub stack: usize,
    pub old: u64,
    /// `None` for a constant or an argument.
    pub new: Option<u64>,
    pub new_text: String,
}

/// What differs from the function as it was last sent.
pub struct TextUpdate {
    pub header: String,
    /// Empty if it is as it was.
    pub order: Vec<u64>,
    pub lines: Vec<PrintedLine>,
}

pub struct PrintedLine {
    pub key: u64,
    /// False if only its text has changed: its numbers, comment or debug records.
    pub is_edited: bool,
    pub text: String,
    /// Empty for a label.
    pub opcode: String,
    /// Those that are instructions or blocks.
    pub operands: Vec<u64>,
}

/// `None` for a malformed record.
pub fn decode(bytes: &[u8]) -> Option<Record> {
    let fields = &mut Fields(bytes);
    Some(match fields.word()? {
        0 => Record::Failure(fields.string()?),
        3 => Record::SkippedFunction(fields.string()?),
        19 => Record::Stack(fields.rest(Fields::wide)?),
        100 => {
            let (name, triple, data_layout) = (fields.string()?, fields.string()?, fields.string()?);
            let function = Box::new(Function { name, triple, data_layout, ..Function::default() });
            Record::Function { function, is_optnone: fields.flag()? }
        }
        101 => Record::FunctionEnd,
        102 => Record::FunctionText(TextUpdate {
            header: fields.string()?,
            order: (0..fields.word()?).map(|_| key(fields)).collect::<Option<_>>()?,
            lines: fields.rest(line)?,
        }),
        103 => Record::Loop { is_simple: fields.flag()?, blocks: fields.rest(key)? },
        104 => Record::PassEnd(fields.string()?),
        105 => Record::Replacing(Replacing {
            stack: fields.word()? as usize,
            old: key(fields)?,
            new: fields.optional()?.map(u64::from),
            new_text: fields.string()?,
        }),
        106 => Record::Replaced,
        107 => Record::Deleted { stack: fields.word()? as usize, key: key(fields)? },
        108 => {
            let moment = if fields.flag()? { Moment::After } else { Moment::Before };
            let (is_whole, text) = (fields.flag()?, fields.string()?);
            let value =
                |line: &str| line.split_once(' ').and_then(|(key, text)| Some((key.parse().ok()?, text.into())));
            Record::Evolutions(moment, is_whole.then_some(text.lines().map(value).collect::<Option<_>>()?))
        }
        _ => return None,
    })
}

fn key(fields: &mut Fields) -> Option<u64> {
    fields.word().map(u64::from)
}

fn line(fields: &mut Fields) -> Option<PrintedLine> {
    Some(PrintedLine {
        key: key(fields)?,
        is_edited: fields.flag()?,
        text: fields.string()?,
        opcode: fields.string()?,
        operands: std::iter::from_fn(|| fields.optional()?.map(u64::from)).collect(),
    })
}
