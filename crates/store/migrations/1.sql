-- Columns are TEXT or BIGINT, which SQLite and PostgreSQL read alike. Times are microseconds since 1970.

-- The catalog.
CREATE TABLE revisions (number BIGINT PRIMARY KEY, about TEXT NOT NULL, catalog TEXT NOT NULL);
-- The sources, apps and orgs whose latest edit no applied file has caught up with.
CREATE TABLE edits (entity TEXT PRIMARY KEY, revision BIGINT NOT NULL);

-- The ledger.
CREATE TABLE ledger (scope TEXT NOT NULL, id TEXT NOT NULL, entry TEXT NOT NULL, PRIMARY KEY (scope, id));
CREATE TABLE secrets (name TEXT PRIMARY KEY, sealed TEXT NOT NULL);
CREATE TABLE acceptances (finding TEXT PRIMARY KEY, acceptance TEXT NOT NULL);
CREATE TABLE notes (name TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE statements_sent (day BIGINT PRIMARY KEY, count BIGINT NOT NULL);
CREATE TABLE events (
  id TEXT PRIMARY KEY, at BIGINT NOT NULL, place BIGINT NOT NULL, scope TEXT NOT NULL, resource TEXT NOT NULL,
  event TEXT NOT NULL, spec TEXT NOT NULL, not_before BIGINT, awaiting BIGINT NOT NULL
);
CREATE INDEX events_by_time ON events (at, place);
CREATE INDEX events_by_scope ON events (scope, at);
CREATE INDEX events_by_resource ON events (resource);
CREATE INDEX events_awaiting ON events (at) WHERE awaiting = 1;
CREATE TABLE runs (
  id TEXT PRIMARY KEY, org TEXT NOT NULL, app TEXT NOT NULL, variant TEXT NOT NULL, version BIGINT NOT NULL,
  status TEXT NOT NULL, queued_at BIGINT NOT NULL, wants_room BIGINT NOT NULL, cancelled_by TEXT NOT NULL, record TEXT NOT NULL,
  cause TEXT NOT NULL
);
CREATE INDEX runs_by_time ON runs (queued_at);
CREATE INDEX runs_by_variant ON runs (org, app, variant, queued_at);
CREATE INDEX runs_by_status ON runs (status, org);
CREATE INDEX runs_in_line ON runs (queued_at) WHERE wants_room = 1;
CREATE TABLE slots (target TEXT PRIMARY KEY, rule TEXT NOT NULL, next_at BIGINT);
CREATE TABLE pauses (target TEXT PRIMARY KEY, pause TEXT NOT NULL);
CREATE TABLE reports (
  id TEXT PRIMARY KEY, group_id TEXT NOT NULL, at BIGINT NOT NULL, org TEXT NOT NULL, cause TEXT NOT NULL, object TEXT NOT NULL,
  disagreed BIGINT NOT NULL, closure TEXT NOT NULL, report TEXT NOT NULL
);
CREATE TABLE successes (
  org TEXT NOT NULL, app TEXT NOT NULL, variant TEXT NOT NULL, version BIGINT NOT NULL, at BIGINT NOT NULL,
  PRIMARY KEY (org, app, variant)
);

-- The inventory. A row without content only says when we last wrote to what it would list.
CREATE TABLE listings (
  key TEXT PRIMARY KEY, content TEXT, digest TEXT NOT NULL, identity TEXT NOT NULL,
  read_at BIGINT NOT NULL, replaced_at BIGINT, written_at BIGINT NOT NULL
);

-- The queue. Requests are only inserted and deleted, so that queueing never waits for a lock.
CREATE TABLE leases (job TEXT PRIMARY KEY, epoch BIGINT NOT NULL, until BIGINT NOT NULL, claims BIGINT NOT NULL, trouble TEXT);
CREATE INDEX leases_in_trouble ON leases (job) WHERE trouble IS NOT NULL;
CREATE TABLE requests (
  id TEXT PRIMARY KEY, job TEXT NOT NULL, reason TEXT NOT NULL, rank BIGINT NOT NULL, due_at BIGINT NOT NULL,
  awaited BIGINT NOT NULL, details TEXT NOT NULL
);
CREATE INDEX requests_by_rank ON requests (rank, due_at);
CREATE INDEX requests_by_job ON requests (job);
CREATE INDEX requests_by_time ON requests (due_at);
CREATE INDEX requests_by_reason ON requests (reason);

-- Alerts. A desk is what one route has been told and has yet to be told.
CREATE TABLE alerts (
  id TEXT PRIMARY KEY, at BIGINT NOT NULL, place BIGINT NOT NULL, routed BIGINT NOT NULL, orgs TEXT NOT NULL, alert TEXT NOT NULL
);
CREATE INDEX alerts_by_time ON alerts (at, place);
CREATE INDEX alerts_unrouted ON alerts (at, place) WHERE routed = 0;
CREATE TABLE desks (route TEXT PRIMARY KEY, desk TEXT NOT NULL);
CREATE TABLE outbox (
  id TEXT PRIMARY KEY, channel TEXT NOT NULL, at BIGINT NOT NULL, place BIGINT NOT NULL, waiting BIGINT NOT NULL, delivery TEXT NOT NULL
);
CREATE INDEX outbox_by_time ON outbox (at, place);
CREATE INDEX outbox_waiting ON outbox (channel) WHERE waiting = 1;
CREATE TABLE silences (id TEXT PRIMARY KEY, until BIGINT NOT NULL, silence TEXT NOT NULL);

-- Who may do what, and who did. Keys and cookies are kept only as hashes.
CREATE TABLE api_keys (digest TEXT PRIMARY KEY, name TEXT NOT NULL, revoked BIGINT NOT NULL, used_at BIGINT, about TEXT NOT NULL);
CREATE UNIQUE INDEX api_keys_by_name ON api_keys (name) WHERE revoked = 0;
CREATE TABLE logins (digest TEXT PRIMARY KEY, key TEXT NOT NULL, until BIGINT NOT NULL);
CREATE TABLE audit (id TEXT PRIMARY KEY, at BIGINT NOT NULL, actor TEXT NOT NULL, action TEXT NOT NULL, orgs TEXT NOT NULL, entry TEXT NOT NULL);
CREATE INDEX audit_by_time ON audit (at);

-- Caches of what a review computes.
CREATE TABLE states (
  scope TEXT NOT NULL, id TEXT NOT NULL, state TEXT NOT NULL, verified_at BIGINT NOT NULL,
  kind TEXT NOT NULL, impact TEXT NOT NULL, apps TEXT NOT NULL, name TEXT NOT NULL, view TEXT NOT NULL,
  PRIMARY KEY (scope, id)
);
CREATE INDEX states_for_counting ON states (scope, state, verified_at, kind, impact, apps);
-- A search reads every row. This has all that it needs in a quarter of the table's size, in the order of the usual page.
CREATE INDEX states_for_searching ON states (
  (CASE state WHEN 'failed' THEN 0 WHEN 'observed' THEN 1 WHEN 'transient' THEN 2 WHEN 'pending' THEN 3 ELSE 4 END),
  (scope < 'org'), scope, (kind = 'grant'), id, state, verified_at, kind, impact, apps, name
);
CREATE INDEX states_by_id ON states (id);
-- Each scope's rows in `states`, counted.
CREATE TABLE tallies (
  scope TEXT PRIMARY KEY, failed BIGINT NOT NULL, observed BIGINT NOT NULL, transient BIGINT NOT NULL, pending BIGINT NOT NULL,
  synced BIGINT NOT NULL, oldest_green BIGINT
);
CREATE TABLE findings (scope TEXT NOT NULL, id TEXT NOT NULL, finding TEXT NOT NULL, PRIMARY KEY (scope, id));
CREATE TABLE scope_orgs (scope TEXT NOT NULL, org TEXT NOT NULL, PRIMARY KEY (scope, org));
CREATE INDEX scope_orgs_by_org ON scope_orgs (org);
CREATE TABLE uses (scope TEXT NOT NULL, key TEXT NOT NULL, red BIGINT NOT NULL, PRIMARY KEY (scope, key));
CREATE INDEX uses_by_key ON uses (key);
