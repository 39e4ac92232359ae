-- A name stays here while history goes by it and no profile does.
CREATE TABLE deleted_profiles (
    profile TEXT PRIMARY KEY,
    trashed_as TEXT NOT NULL  -- the name of its folder in the trash
);
