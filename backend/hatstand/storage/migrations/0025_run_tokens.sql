-- The guest's token behind a run. Two tokens may share a name, and a token can be renamed.
ALTER TABLE runs ADD COLUMN token_id TEXT;
UPDATE runs SET token_id = (
    SELECT id FROM sign_ins JOIN token_profiles own ON own.token_id = id
    WHERE name = runs.author AND own.profile_id = runs.profile_id
) WHERE by_guest AND ended_at IS NULL;
