//! SQL's LIKE patterns.

#[derive(PartialEq)]
enum Part {
    Exact(char),
    One,
    Many,
}

pub struct Pattern(Vec<Part>);

impl Pattern {
    pub fn new(pattern: &str, escape: Option<char>) -> Self {
        let mut chars = pattern.chars();
        let mut parts = Vec::new();
        while let Some(next) = chars.next() {
            parts.push(match next {
                _ if Some(next) == escape => Part::Exact(chars.next().unwrap_or(next)),
                '%' => Part::Many,
                '_' => Part::One,
                _ => Part::Exact(next),
            });
        }
        Self(parts)
    }

    /// What every match starts with.
    pub fn prefix(&self) -> String {
        self.0
            .iter()
            .map_while(|part| if let Part::Exact(exact) = part { Some(*exact) } else { None })
            .collect()
    }

    pub fn matches(&self, text: &str) -> bool {
        let text: Vec<char> = text.chars().collect();
        let (mut part, mut at) = (0, 0);
        let mut last_many = None;
        while at < text.len() {
            match self.0.get(part) {
                Some(Part::Many) => {
                    part += 1;
                    last_many = Some((part, at));
                }
                Some(next) if *next == Part::One || *next == Part::Exact(text[at]) => {
                    (part, at) = (part + 1, at + 1)
                }
                _ => {
                    let Some((after, from)) = last_many else { return false };
                    (part, at) = (after, from + 1);
                    last_many = Some((part, at));
                }
            }
        }
        self.0[part..].iter().all(|rest| *rest == Part::Many)
    }
}
