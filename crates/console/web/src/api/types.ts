import type { components } from "./schema";

type Schemas = components["schemas"];

export type Attempt = Schemas["Attempt"];
export type Counts = Schemas["Counts"];
export type Impact = Schemas["Impact"];
export type OrgStatus = Schemas["OrgStatus"];
export type Progress = Schemas["Progress"];
export type Queued = Schemas["Queued"];
export type Resource = Schemas["ResourceView"];
export type State = Schemas["State"];
export type Status = Schemas["Status"];
export type Trouble = Schemas["Trouble"];
