//! The language of `screenshot --script`, described in `docs/window.md`.

use std::path::PathBuf;

use anyhow::{Context, Result, anyhow, bail, ensure};
use eframe::egui::{Key, Modifiers, Vec2, vec2};

use crate::graph::{NodeId, Value};
use crate::gui::commands::parse_shortcut;
use crate::gui::graph::MARK_NAMES;
use crate::trace::StepId;

const VERDICT_NAMES: [&str; 4] = ["no-difference", "differs", "not-checked", "none"];
/// In pixels, for either side of the window.
const SIZES: std::ops::RangeInclusive<u16> = 400..=8000;

#[derive(Default)]
pub struct Script {
    pub(super) lines: Vec<ScriptLine>,
}

pub(super) struct ScriptLine {
    pub number: usize,
    pub text: String,
    pub statement: Statement,
}

pub(super) enum Statement {
    Key((Modifiers, Key), usize),
    Click(Target),
    Hover(Target),
    Drag(Target, Vec2),
    Scroll(Modifiers, f32),
    Pinch(f32),
    /// Clicks as a screen reader does.
    Activate(NodeId),
    /// Notes where a node is on screen.
    Pin(NodeId),
    Type(String),
    /// Gives an input of the Values tab.
    Set(Value, String),
    Drop(PathBuf),
    /// Pastes the text of this file.
    Paste(PathBuf),
    Resize(Vec2),
    Wait,
    /// Repaints, with the pointer moving by so much to and fro.
    Frames(usize, Vec2),
    Time(Box<Statement>),
    /// Prints whether the statement holds, and goes on either way.
    Try(Box<Statement>),
    Go(StepId),
    WaitForText(String),
    WaitForEdit,
    Screenshot(PathBuf),
    Expect(Expectation),
}

impl Statement {
    /// Whether it needs a certain node on screen.
    pub(super) fn names_a_node(&self) -> bool {
        use Statement::{Activate, Click, Drag, Expect, Hover, Pin};
        matches!(
            self,
            Click(Target::Node(_))
                | Hover(Target::Node(_))
                | Drag(Target::Node(_), _)
                | Activate(_)
                | Pin(_)
                | Expect(Expectation::Mark(..) | Expectation::Value(_, Some(_)))
        )
    }
}

pub(super) enum Target {
    Node(NodeId),
    Widget(String),
}

pub(super) enum Expectation {
    Step(StepId),
    Selected(Option<NodeId>),
    Text(String),
    NoText(String),
    Copied(String),
    /// `None` for a node with no mark at all.
    Mark(NodeId, Option<&'static str>),
    /// Whether the pinned node is where it was.
    Still(bool),
    /// What is drawn on the edges of this value; `None` for nothing.
    Value(Value, Option<String>),
    Verdict(&'static str),
    Readable,
    Idle,
}

impl Script {
    pub fn parse(text: &str) -> Result<Script> {
        let mut lines = Vec::new();
        for (number, text) in (1..).zip(text.lines().map(str::trim)) {
            let statement = parse_line(text).with_context(|| format!("line {number}: {text}"))?;
            lines.extend(statement.map(|statement| ScriptLine { number, text: text.to_owned(), statement }));
        }
        Ok(Script { lines })
    }
}

fn parse_line(line: &str) -> Result<Option<Statement>> {
    let words = shlex::split(line).context("a quote is not closed")?;
    let words: Vec<&str> = words.iter().map(String::as_str).collect();
    Ok(Some(match words[..] {
        [] => return Ok(None),
        ["time", ref timed @ ..] => Statement::Time(Box::new(parse_statement(timed)?)),
        ["try", ref tried @ ..] => Statement::Try(Box::new(parse_statement(tried)?)),
        _ => parse_statement(&words)?,
    }))
}

fn parse_statement(words: &[&str]) -> Result<Statement> {
    Ok(match *words {
        ["key", keys] => Statement::Key(parse_shortcut(keys)?, 1),
        ["key", keys, times] => {
            let times = number(times)?;
            Statement::Key(parse_shortcut(keys)?, times)
        }
        ["click", ref target @ ..] => Statement::Click(parse_target(target)?),
        ["hover", ref target @ ..] => Statement::Hover(parse_target(target)?),
        ["drag", ref target @ .., right, down] => {
            Statement::Drag(parse_target(target)?, vec2(number::<i16>(right)?.into(), number::<i16>(down)?.into()))
        }
        ["scroll", up] => Statement::Scroll(Modifiers::NONE, number::<i16>(up)?.into()),
        ["scroll", "Ctrl", up] => Statement::Scroll(Modifiers::CTRL | Modifiers::COMMAND, number::<i16>(up)?.into()),
        ["pinch", percent] => Statement::Pinch(f32::from(number::<std::num::NonZeroU16>(percent)?.get()) / 100.0),
        ["activate", "node", id] => Statement::Activate(node(id)?),
        ["pin", "node", id] => Statement::Pin(node(id)?),
        ["type", text] => Statement::Type(text.to_owned()),
        ["set", name, text] => Statement::Set(value(name)?, text.to_owned()),
        ["drop", path] => Statement::Drop(path.into()),
        ["paste", path] => Statement::Paste(path.into()),
        ["resize", width, height] => Statement::Resize(vec2(size(width)?, size(height)?)),
        ["frames", count] => Statement::Frames(number(count)?, Vec2::ZERO),
        ["frames", count, "moving"] => Statement::Frames(number(count)?, Vec2::X),
        ["go", step] => Statement::Go(number(step)?),
        ["wait"] => Statement::Wait,
        ["wait", "edit"] => Statement::WaitForEdit,
        ["wait", "text", text] => Statement::WaitForText(text.to_owned()),
        ["screenshot", path] => Statement::Screenshot(path.into()),
        ["expect", ref what @ ..] => Statement::Expect(parse_expectation(what)?),
        _ => bail!(
            "expected `key KEY [TIMES]`, `click TARGET`, `hover TARGET`, `drag TARGET RIGHT DOWN`, `type TEXT`, \
             `scroll [Ctrl] UP`, `pinch PERCENT`, `activate node tN`, `pin node tN`, `frames COUNT [moving]`, \
             `time COMMAND`, `try COMMAND`, `go STEP`, `wait edit`, `set tN VALUE`, `paste FILE`, \
             `drop FILE`, `resize WIDTH HEIGHT`, `wait`, `wait text TEXT`, `screenshot FILE` or `expect ...`"
        ),
    })
}

fn parse_expectation(words: &[&str]) -> Result<Expectation> {
    Ok(match *words {
        ["step", step] => Expectation::Step(number(step)?),
        ["selected", "none"] => Expectation::Selected(None),
        ["selected", id] => Expectation::Selected(Some(node(id)?)),
        ["text", text] => Expectation::Text(text.to_owned()),
        ["copied", text] => Expectation::Copied(text.to_owned()),
        ["no-text", text] => Expectation::NoText(text.to_owned()),
        ["mark", id, "none"] => Expectation::Mark(node(id)?, None),
        ["mark", id, mark] => match MARK_NAMES.into_iter().find(|&name| name == mark) {
            Some(mark) => Expectation::Mark(node(id)?, Some(mark)),
            None => bail!("`{mark}` is not a mark; the marks are {} and none", MARK_NAMES.join(", ")),
        },
        ["value", name, "none"] => Expectation::Value(value(name)?, None),
        ["value", name, text] => Expectation::Value(value(name)?, Some(text.to_owned())),
        ["verdict", verdict] => match VERDICT_NAMES.into_iter().find(|&name| name == verdict) {
            Some(verdict) => Expectation::Verdict(verdict),
            None => bail!("`{verdict}` is not one of {}", VERDICT_NAMES.join(", ")),
        },
        ["still"] => Expectation::Still(true),
        ["moved"] => Expectation::Still(false),
        ["readable"] => Expectation::Readable,
        ["idle"] => Expectation::Idle,
        _ => bail!(
            "`expect` takes `step N`, `selected tN`, `text TEXT`, `no-text TEXT`, `copied TEXT`, \
             `mark tN MARK`, `value tN TEXT`, `verdict VERDICT`, `still`, `moved`, `readable` or `idle`"
        ),
    })
}

fn parse_target(words: &[&str]) -> Result<Target> {
    match *words {
        ["node", id] => Ok(Target::Node(node(id)?)),
        [label] => Ok(Target::Widget(label.to_owned())),
        _ => bail!("a target is `node tN`, or one label, in quotes if it has spaces"),
    }
}

fn node(word: &str) -> Result<NodeId> {
    word.parse().map_err(|message: String| anyhow!(message))
}

fn value(word: &str) -> Result<Value> {
    word.parse().map_err(|message: String| anyhow!(message))
}

fn number<T: std::str::FromStr>(word: &str) -> Result<T> {
    word.parse().ok().with_context(|| format!("`{word}` is not a whole number in range"))
}

fn size(word: &str) -> Result<f32> {
    let pixels = number(word)?;
    ensure!(SIZES.contains(&pixels), "a side of the window has {} to {} pixels", SIZES.start(), SIZES.end());
    Ok(pixels.into())
}
