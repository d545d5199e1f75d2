-- Instants are Unix time and durations are seconds. NULL is "not known".

-- One row for each run of a job. Scripts, arguments and folders are fingerprints.
CREATE TABLE jobs (
    row            INTEGER PRIMARY KEY AUTOINCREMENT,
    cluster        TEXT NOT NULL,
    id             TEXT NOT NULL,
    raw_id         TEXT NOT NULL,
    array_id       TEXT,
    submit         INTEGER NOT NULL,
    user           TEXT NOT NULL,
    user_group     TEXT,
    account        TEXT,
    partition      TEXT,
    qos            TEXT,
    name           TEXT,
    executable     TEXT,
    script         INTEGER,
    arguments      INTEGER,
    folder         INTEGER,
    constraints    TEXT,
    cpus           INTEGER,
    nodes          INTEGER,
    gpus           INTEGER,
    memory         INTEGER,
    time_limit     INTEGER, -- -1 is unlimited
    state          TEXT NOT NULL,
    start          INTEGER,
    finish         INTEGER,
    run            INTEGER,
    exit_code      INTEGER,
    allocated_cpus INTEGER,
    node_list      TEXT,
    cpu_time       REAL,
    peak_memory    INTEGER,
    gpu_percent    REAL,
    family         TEXT NOT NULL, -- the id up to its first '_', '+', '[' or '.'
    is_watched     INTEGER NOT NULL, -- last seen waiting or running in the live queue
    measured       TEXT, -- JSON: the summary of its reports
    class          TEXT -- the class that the predictor was taught
) STRICT;
CREATE INDEX jobs_by_key ON jobs (raw_id, submit);
CREATE INDEX jobs_by_id ON jobs (family, id);
CREATE INDEX jobs_by_submit ON jobs (submit);
CREATE INDEX jobs_by_user ON jobs (user, submit);
CREATE INDEX jobs_watched ON jobs (row) WHERE is_watched;

-- Answers to submissions, kept until the jobs that they became have been seen.
CREATE TABLE tickets (
    number INTEGER PRIMARY KEY, -- in the order of arrival
    token  INTEGER NOT NULL UNIQUE,
    user   TEXT NOT NULL,
    at     INTEGER NOT NULL,
    family TEXT, -- of the job that it was bound to
    expiry INTEGER NOT NULL,
    ticket TEXT NOT NULL -- JSON
) STRICT;
CREATE INDEX tickets_by_user ON tickets (user, family, at);
CREATE INDEX tickets_by_expiry ON tickets (expiry);

CREATE TABLE plans (
    job         INTEGER PRIMARY KEY REFERENCES jobs ON DELETE CASCADE,
    estimate    TEXT NOT NULL, -- JSON
    token       INTEGER NOT NULL,
    known_limit INTEGER
) STRICT;

CREATE TABLE changes (
    job    INTEGER NOT NULL REFERENCES jobs ON DELETE CASCADE,
    change TEXT NOT NULL -- JSON
) STRICT;
CREATE INDEX changes_by_job ON changes (job);

CREATE TABLE reports (
    job        INTEGER NOT NULL REFERENCES jobs ON DELETE CASCADE,
    node       TEXT NOT NULL,
    first_seen INTEGER NOT NULL,
    sequence   INTEGER NOT NULL,
    finished   INTEGER NOT NULL, -- whether the agent saw the end of this stretch
    profile    TEXT NOT NULL, -- JSON
    PRIMARY KEY (job, node, first_seen)
) STRICT;

-- Jobs whose `measured` is behind their reports.
CREATE TABLE unsummed (
    job INTEGER PRIMARY KEY REFERENCES jobs ON DELETE CASCADE
) STRICT;

CREATE TABLE networks (
    user        TEXT NOT NULL,
    application INTEGER NOT NULL,
    at          INTEGER NOT NULL,
    network     TEXT NOT NULL, -- JSON
    PRIMARY KEY (user, application)
) STRICT;

-- What the predictor has to be told since its snapshot.
CREATE TABLE lessons (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    job    INTEGER NOT NULL,
    kind   TEXT NOT NULL
) STRICT;

-- At most one row. It is only a cache: the predictor can be rebuilt from `jobs`.
CREATE TABLE snapshot (
    version   INTEGER NOT NULL,
    lesson    INTEGER NOT NULL,
    predictor BLOB NOT NULL
) STRICT;

-- The fingerprints of forgotten logins, so that the scheduler does not bring their jobs back.
CREATE TABLE forgotten (
    user INTEGER PRIMARY KEY,
    at   INTEGER NOT NULL
) STRICT;

CREATE TABLE notes (
    key   TEXT PRIMARY KEY,
    value TEXT NOT NULL -- JSON
) STRICT;
