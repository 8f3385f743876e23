extends: [web, offline]
permit: [secrets, configuration]
