from systemscape.cli import main

raise SystemExit(main())
