from rose_api.cli import main

raise SystemExit(main())
