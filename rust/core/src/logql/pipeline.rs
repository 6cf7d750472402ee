//! A log query, and running its stages on one entry after another.

use std::sync::LazyLock;

use regex::{CaptureLocations, Regex};

use super::filter::{LabelFilter, LineFilter, Matcher};
use super::json::{self, Path};
use super::labels::{Buffers, ERROR, ERROR_DETAILS, LabelSet, Wanted};
use super::logfmt::Logfmt;
use super::pattern::Pattern;
use super::shortcut::Shortcut;
use super::template::Template;
use crate::{Entry, Labels};

/// Colours and cursor moves, and the commands that set a title or a link.
static COLOUR_CODE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\x1b(?:\[[0-9;:?]*[A-Za-z]|\][^\x07\x1b\n]*(?:\x07|\x1b\\))")
        .expect("the pattern is valid")
});

#[derive(Clone, Default)]
pub struct LogQuery {
    pub selector: Vec<Matcher>,
    pub stages: Vec<Stage>,
}

#[derive(Clone)]
pub enum Stage {
    Line(LineFilter),
    Label(LabelFilter),
    Parse(Parser),
    LineFormat(Template),
    Decolorize,
    LabelFormat(Vec<(String, Assignment)>),
    Drop(Vec<Choice>),
    Keep(Vec<Choice>),
}

#[derive(Clone)]
pub enum Parser {
    Json,
    JsonPaths(Vec<(String, Path)>),
    Logfmt(Logfmt),
    Regexp(Regex, CaptureLocations),
    Pattern(Pattern),
}

#[derive(Clone)]
pub enum Assignment {
    Rename(String),
    Template(Template),
}

/// A label that `drop` or `keep` names.
#[derive(Clone)]
pub enum Choice {
    Name(String),
    Matching(Matcher),
}

impl Choice {
    fn covers(&self, name: &str, value: &str) -> bool {
        match self {
            Self::Name(chosen) => chosen == name,
            Self::Matching(matcher) => matcher.name == name && matcher.accepts(Some(value)),
        }
    }
}

impl Stage {
    pub fn rewrites_line(&self) -> bool {
        matches!(self, Self::LineFormat(_) | Self::Decolorize)
    }
}

impl LogQuery {
    pub fn selects(&self, stream: Labels<'_>) -> bool {
        let accepts = |matcher: &Matcher| matcher.accepts(stream.get(&matcher.name));
        self.selector.iter().all(accepts)
    }

    /// The labels whose values the stages read.
    pub fn names(&self) -> Vec<&str> {
        let mut names = Vec::new();
        for stage in &self.stages {
            match stage {
                Stage::Label(filter) => filter.names(&mut names),
                Stage::LineFormat(template) => names.extend(template.names()),
                Stage::LabelFormat(assignments) => {
                    for (_, assignment) in assignments {
                        match assignment {
                            Assignment::Rename(source) => names.push(source),
                            Assignment::Template(template) => names.extend(template.names()),
                        }
                    }
                }
                _ => {}
            }
        }
        names
    }

    /// Whether the pipeline extracts labels and may then turn the line down.
    pub fn filters_after_parsing(&self) -> bool {
        let stages = self.stages.iter();
        let mut after = stages.skip_while(|stage| !matches!(stage, Stage::Parse(_)));
        after.any(|stage| matches!(stage, Stage::Label(_) | Stage::Line(_)))
    }
}

/// One thread's copy of a pipeline, with the buffers that it reuses.
pub struct Runner {
    stages: Vec<Stage>,
    wanted: Wanted,
    shortcut: Option<Shortcut>,
    buffers: Buffers,
    line: String,
    spare: String,
}

impl Runner {
    /// `output` names the labels that the caller will read; `None` stands for all.
    pub fn new(query: &LogQuery, output: Option<&[String]>) -> Self {
        let wanted = output.map_or(Wanted::ALL, |output| {
            Wanted::only(
                query
                    .names()
                    .into_iter()
                    .chain(output.iter().map(String::as_str)),
            )
        });
        let mut stages = query.stages.clone();
        if wanted.is_empty() {
            stages.retain(|stage| !matches!(stage, Stage::Parse(_)));
        }
        Self {
            shortcut: Shortcut::find(&stages),
            stages,
            wanted,
            buffers: Buffers::default(),
            line: String::new(),
            spare: String::new(),
        }
    }

    /// The line and labels that come out of the pipeline, unless it drops the entry.
    #[inline]
    pub fn run<'a>(&'a mut self, entry: &Entry<'a>) -> Option<(&'a str, LabelSet<'a>)> {
        if self
            .shortcut
            .as_ref()
            .is_some_and(|shortcut| shortcut.rules_out(entry))
        {
            return None;
        }
        let mut labels = LabelSet::new(entry.labels, entry.metadata, &mut self.buffers);
        let mut rewritten = false;
        for stage in &mut self.stages {
            let line = if rewritten { &self.line } else { entry.line };
            match stage.apply(line, &mut labels, &self.wanted, &mut self.spare) {
                Outcome::Dropped => return None,
                Outcome::Passed => {}
                Outcome::Rewritten => {
                    std::mem::swap(&mut self.line, &mut self.spare);
                    rewritten = true;
                }
            }
        }
        Some((if rewritten { &self.line } else { entry.line }, labels))
    }
}

enum Outcome {
    Dropped,
    Passed,
    /// The new line is in the spare buffer.
    Rewritten,
}

impl Stage {
    #[inline]
    fn apply(
        &mut self,
        line: &str,
        labels: &mut LabelSet<'_>,
        wanted: &Wanted,
        spare: &mut String,
    ) -> Outcome {
        match self {
            Self::Line(filter) if !filter.passes(line) => return Outcome::Dropped,
            Self::Label(filter) if !filter.passes(labels) => return Outcome::Dropped,
            Self::LineFormat(template) if template.render(line, labels, spare) => {
                return Outcome::Rewritten;
            }
            Self::Decolorize if line.contains('\x1b') => {
                spare.clear();
                spare.extend(COLOUR_CODE.split(line));
                return Outcome::Rewritten;
            }
            Self::Line(_) | Self::Label(_) | Self::LineFormat(_) | Self::Decolorize => {}
            Self::Parse(parser) => parser.extract(line, wanted, spare, labels),
            Self::LabelFormat(assignments) => assign(assignments, line, labels, spare),
            Self::Drop(choices) => labels.retain(|name, value| !chosen(choices, name, value)),
            Self::Keep(choices) => labels.retain(|name, value| {
                [ERROR, ERROR_DETAILS].contains(&name) || chosen(choices, name, value)
            }),
        }
        Outcome::Passed
    }
}

fn chosen(choices: &[Choice], name: &str, value: &str) -> bool {
    choices.iter().any(|choice| choice.covers(name, value))
}

/// Templates see the labels as they were before the stage, so they are rendered first.
fn assign(
    assignments: &[(String, Assignment)],
    line: &str,
    labels: &mut LabelSet<'_>,
    spare: &mut String,
) {
    let mut rendered = Vec::new();
    for (name, assignment) in assignments {
        match assignment {
            Assignment::Template(template) => {
                if template.render(line, labels, spare) {
                    rendered.push((name, spare.clone()));
                }
            }
            Assignment::Rename(source) => {
                if let Some(value) = labels.get(source) {
                    value.clone_into(spare);
                    labels.retain(|name, _| name != source);
                    labels.set(name, spare);
                }
            }
        }
    }
    for (name, value) in rendered {
        labels.set(name, &value);
    }
}

impl Parser {
    fn extract(
        &mut self,
        line: &str,
        wanted: &Wanted,
        spare: &mut String,
        labels: &mut LabelSet<'_>,
    ) {
        labels.start_parser(matches!(self, Self::JsonPaths(_)));
        match self {
            Self::Json => json::extract_all(line, wanted, spare, labels),
            Self::JsonPaths(paths) => json::extract_paths(line, paths, labels),
            Self::Logfmt(logfmt) => logfmt.extract(line, wanted, spare, labels),
            Self::Pattern(pattern) => pattern.extract(line, wanted, labels),
            Self::Regexp(regex, groups) => {
                if regex.captures_read(groups, line).is_none() {
                    return;
                }
                for (index, name) in regex.capture_names().enumerate() {
                    if let Some(name) = name.filter(|name| wanted.has(name)) {
                        let (start, end) = groups.get(index).unwrap_or_default();
                        labels.extract(name, |text| text.push_str(&line[start..end]));
                    }
                }
            }
        }
    }
}
