import type { Preferences } from '../config/preferences';
import type { TextEdit } from '../syntax/problems';
import type { Buffers } from '../syntax/read-source';
import type { Location } from '../syntax/source';

/** A workflow or config file as the editor has it. `buffers` holds its text, and that of other unsaved files. */
export interface Query {
  root: string;
  file: string;
  buffers: Buffers;
  preferences?: Partial<Preferences>;
}

export interface Completion {
  label: string;
  kind: 'key' | 'value' | 'agent' | 'stage' | 'artifact' | 'file' | 'folder' | 'parameter' | 'snippet';
  /** What it replaces. */
  location: Location;
  /** What the replaced text is matched against, if not the label. */
  filterText?: string;
  /** In the editor's snippet syntax. One of the kind `snippet` replaces whole lines, and brings its indentation. */
  snippet: string;
  detail?: string;
  /** Offer completions again once it is accepted. */
  continues?: boolean;
}

export interface Hover {
  location: Location;
  /** Our own words, as Markdown. */
  markdown: string;
  /** A user's or an agent's text, to be shown as plain text. */
  quoted?: string;
}

export interface StageSymbol {
  id: string;
  detail: string;
  /** The id in the front matter. */
  declaration: Location;
  /** Its whole section, and the id in that section's heading. */
  section?: { whole: Location; heading: Location };
}

export interface FileLink {
  location: Location;
  target: string;
}

export type Rename = { edits: TextEdit[] } | { refusal: string };
