create macro from_cents(cents) as cast(cents * 0.01 as decimal(18, 2));
