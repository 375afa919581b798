from ashwood.cli.main import main

raise SystemExit(main())
