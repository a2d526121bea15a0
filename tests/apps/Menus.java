import javax.swing.*;

/** Swing's menus. The window's title tells which item was chosen. */
public class Menus {
    static void show() {
        var frame = new JFrame("Menus");
        JMenu file = new JMenu("File"), recent = new JMenu("Recent");
        for (var name : new String[] {"Open", "Save", "Print"}) {
            file.add(name).addActionListener(event -> frame.setTitle(name));
        }
        recent.add("Letter").addActionListener(event -> frame.setTitle("Letter"));
        file.add(recent);
        // Swing then measures this item from another corner than the rest, as it does one that an app adds late.
        var last = file.add("Quit");
        last.getAccessibleContext().setAccessibleParent(file.getPopupMenu());
        frame.setJMenuBar(new JMenuBar());
        frame.getJMenuBar().add(file);
        frame.setSize(400, 300);
        frame.setVisible(true);
    }

    public static void main(String[] arguments) {
        SwingUtilities.invokeLater(Menus::show);
    }
}
