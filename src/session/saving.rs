//! Saving the trace, and exporting a view of it.

use std::path::Path;

use anyhow::{Context, Result};

use super::{Document, PathPurpose, Session};
use crate::export::{self, Format, MAX_HTML_STEPS};
use crate::files::{self, OutputFile};
use crate::record::InputSource;
use crate::trace::file::{EXTENSION, write_event};
use crate::trace::{End, StepId};
use crate::view::View;

impl Session {
    pub(super) fn save_trace(&mut self, path: &Path) -> Result<()> {
        let trace = self.document_to_write(path)?.trace();
        let mut file = OutputFile::create(path)?;
        trace
            .events()
            .try_for_each(|event| write_event(&mut file, &event))
            .with_context(|| files::cannot_write(path))?;
        trace.require_intact()?;
        file.commit()?;
        let warning = trace.end().and_then(End::warning);
        let extent = if trace.end().is_some() { "the trace" } else { "the steps so far" };
        self.notice = Some(format!("Saved {extent} as {}", path.display()));
        warning.map_or(Ok(()), |warning| Err(anyhow::anyhow!("The trace is saved, but {warning}.")))
    }

    pub(super) fn export(&mut self, path: &Path, format: Format, view: View) -> Result<()> {
        let document = self.document_to_write(path)?;
        files::write(path, &export::render(document.trace(), &view, format, document.values_to_export())?)?;
        self.notice = Some(format!("Exported {} as {}", steps_of(view), path.display()));
        Ok(())
    }

    /// What [`PathPurpose::ExportByExtension`] comes to for this path.
    pub fn purpose_by_extension(&self, path: &Path) -> Result<PathPurpose> {
        let path = files::without_compression(path);
        let extension = path.extension().unwrap_or_default().to_string_lossy();
        if extension.eq_ignore_ascii_case(EXTENSION) {
            return Ok(PathPurpose::SaveTrace);
        }
        let known = Format::STILL.map(Format::extension).join(", .");
        let format = Format::from_extension(&extension)
            .with_context(|| format!("The name must end in .{known}, .html or .{EXTENSION}."))?;
        let view = match format {
            Format::Html => self.document().and_then(|document| Some(document.page_choices().first()?.1)),
            _ => self.view(),
        };
        Ok(PathPurpose::Export(format, view.context("There is no step to export.")?))
    }

    pub(super) fn suggested_path(&self, purpose: PathPurpose) -> String {
        let name = self.document().and_then(|document| Path::new(document.input_name()).file_stem());
        let stem = name.map_or("trace".into(), |stem| stem.to_string_lossy());
        match purpose {
            PathPurpose::Open | PathPurpose::Compare => String::new(),
            PathPurpose::ExportByExtension => {
                format!("{stem}-{}.svg", self.view().map_or(StepId::FIRST, |view| view.step))
            }
            PathPurpose::SaveTrace => format!("{stem}.{EXTENSION}"),
            PathPurpose::Export(Format::Html, view) => format!("{stem}-{}-{}.html", view.from, view.step),
            PathPurpose::Export(format, view) => {
                format!("{stem}-{}{}.{}", view.step, if view.diff { "-diff" } else { "" }, format.extension())
            }
        }
    }

    fn document_to_write(&self, path: &Path) -> Result<&Document> {
        let document = self.require_document()?;
        if let InputSource::File(input) = &document.request.input {
            files::refuse_overwriting(path, input)?;
        }
        Ok(document)
    }
}

impl Document {
    /// The ranges around the position that fit into a web page.
    pub fn page_choices(&self) -> Vec<(&'static str, View)> {
        let Some(place) = self.place() else { return Vec::new() };
        let inner = self.trace().inner_steps(self.step().unwrap_or_default().outer());
        let ranges = [
            ("These inner steps", inner),
            ("This phase", place.phase.steps),
            ("This block", place.block.steps),
            ("This function", place.function.steps),
        ];
        let views = ranges.into_iter().filter(|(_, steps)| !steps.is_empty()).map(|(title, steps)| {
            match steps.len() > MAX_HTML_STEPS {
                true => {
                    let here = self.step().into_iter().flat_map(|step| [step, step.outer()]);
                    let from = here.into_iter().find(|step| step.is_level_with(steps.start)).unwrap_or(steps.start);
                    ("The steps from here", from.until(steps.end.min(from + MAX_HTML_STEPS)))
                }
                false => (title, steps),
            }
        });
        let mut views: Vec<_> =
            views.map(|(title, steps)| (title, View { from: steps.start, ..View::of_step(steps.last()) })).collect();
        views.dedup_by_key(|(title, _)| *title);
        views
    }
}

fn steps_of(view: View) -> String {
    match view.diff && view.from != view.step {
        true => format!("steps {} to {}", view.from, view.step),
        false => format!("step {}", view.step),
    }
}

impl PathPurpose {
    pub fn title(self) -> String {
        match self {
            PathPurpose::Open => "Open LLVM IR or a trace".to_owned(),
            PathPurpose::Compare => "Compare with LLVM IR or a trace".to_owned(),
            PathPurpose::ExportByExtension => "Export what is on screen".to_owned(),
            PathPurpose::SaveTrace => "Save the trace".to_owned(),
            PathPurpose::Export(Format::Html, view) => format!("Export {} as a web page", steps_of(view)),
            PathPurpose::Export(_, view @ View { diff: true, .. }) => format!("Export the diff of {}", steps_of(view)),
            PathPurpose::Export(_, View { step, .. }) => format!("Export the graph after step {step}"),
        }
    }
}
