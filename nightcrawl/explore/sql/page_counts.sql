SELECT coalesce(sum(COLUMNS(* EXCLUDE (host))), 0)::BIGINT AS '\0' FROM {pages}
