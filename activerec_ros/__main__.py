import sys

from activerec_ros.cli.main import main

sys.exit(main())
