//! Fonts, colours and frames. The colours come from the exports' palettes, so that the two agree.

use std::sync::LazyLock;

use eframe::egui::{
    self, Color32, Context, FontDefinitions, FontFamily, FontTweak, Frame, Margin, RichText, ThemePreference, Ui,
};

use crate::session::Theme;
use crate::view::{Colour, Palette};

const GRAPH_FONT: &str = "graph";

pub struct Colours {
    pub text: Color32,
    pub weak: Color32,
    pub accent: Color32,
    pub added: Color32,
    pub removed: Color32,
    pub changed: Color32,
    pub error: Color32,
    pub violated: Color32,
    /// Steps that are not their phase's ordinary kind.
    pub nested: Color32,
    /// The background of a bar.
    pub track: Color32,
}

pub fn install(context: &Context) {
    // Only Hack has the arrows and triangles.
    let mut fonts = FontDefinitions::default();
    fonts.families.entry(FontFamily::Proportional).or_default().insert(1, "Hack".to_owned());
    // The graph's text has a new size at each zoom, and hinting its glyphs afresh would take several frames' time.
    let unhinted = (*fonts.font_data["Hack"]).clone().tweak(FontTweak { hinting: Some(false), ..FontTweak::default() });
    fonts.font_data.insert(GRAPH_FONT.to_owned(), unhinted.into());
    let mut family = fonts.families[&FontFamily::Monospace].clone();
    family[0] = GRAPH_FONT.to_owned();
    fonts.families.insert(graph_font(), family);
    context.set_fonts(fonts);
    context.options_mut(|options| options.fallback_theme = egui::Theme::Light);
    for (theme, palette) in [(egui::Theme::Light, &Palette::LIGHT), (egui::Theme::Dark, &Palette::DARK)] {
        context.style_mut_of(theme, |style| {
            style.interaction.selectable_labels = false;
            style.spacing.scroll = egui::style::ScrollStyle::thin();
            let visuals = &mut style.visuals;
            visuals.panel_fill = colour(palette.background.mixed(palette.border, 0.1));
            visuals.window_fill = visuals.panel_fill;
            visuals.selection.bg_fill = colour(palette.background.mixed(palette.added, 0.25));
            visuals.selection.stroke.color = colour(palette.text);
            visuals.weak_text_color = Some(colour(palette.weak_text));
            visuals.widgets.noninteractive.fg_stroke.color = colour(palette.text);
            visuals.widgets.inactive.fg_stroke.color = colour(palette.text);
        });
    }
}

pub fn graph_font() -> FontFamily {
    static FAMILY: LazyLock<FontFamily> = LazyLock::new(|| FontFamily::Name(GRAPH_FONT.into()));
    FAMILY.clone()
}

pub fn follow_theme(ui: &Ui, theme: Theme) {
    let wanted = match theme {
        Theme::System => ThemePreference::System,
        Theme::Light => ThemePreference::Light,
        Theme::Dark => ThemePreference::Dark,
    };
    if ui.ctx().options(|options| options.theme_preference) != wanted {
        ui.ctx().set_theme(wanted);
        ui.ctx().request_repaint();
    }
}

pub fn system_is_dark(ui: &Ui) -> bool {
    ui.ctx().system_theme() == Some(egui::Theme::Dark)
}

pub fn palette(ui: &Ui) -> &'static Palette {
    if ui.visuals().dark_mode { &Palette::DARK } else { &Palette::LIGHT }
}

pub fn colour(Colour(red, green, blue): Colour) -> Color32 {
    Color32::from_rgb(red, green, blue)
}

pub fn canvas(ui: &Ui) -> Color32 {
    colour(palette(ui).background)
}

pub fn bar_frame(ui: &Ui) -> Frame {
    Frame::new().fill(ui.visuals().panel_fill).inner_margin(Margin::symmetric(8, 6))
}

pub fn section_frame(ui: &Ui) -> Frame {
    Frame::new().fill(ui.visuals().panel_fill).inner_margin(6)
}

pub fn heading(ui: &mut Ui, text: impl Into<String>) {
    ui.label(RichText::new(text).size(14.5).strong());
}

impl Colours {
    pub fn of(ui: &Ui) -> Colours {
        let palette = palette(ui);
        Colours {
            text: colour(palette.text),
            weak: colour(palette.weak_text),
            accent: colour(palette.added),
            added: colour(palette.added),
            removed: colour(palette.removed),
            changed: colour(palette.changed),
            error: colour(palette.removed),
            violated: colour(palette.violated),
            nested: colour(palette.target_opcode),
            track: colour(palette.leaf_fill),
        }
    }
}
