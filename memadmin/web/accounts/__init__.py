"""Staff sign-in: passwords, single-use links, second factors and single sign-on."""
